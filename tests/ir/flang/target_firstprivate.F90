#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK-LABEL: func.func @_QPcopy_array
! CHECK: fir.allocmem
! CHECK: hlfir.assign
! CHECK: omp.target map_entries({{[^@]*}}) {
! CHECK: fir.freemem
subroutine copy_array(x)
  real :: x(9)
  !$omp target firstprivate(x)
  x = 1
  !$omp end target
end subroutine
