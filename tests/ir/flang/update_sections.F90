#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK-LABEL: func.func @_QPupdate_row
! CHECK: omp.target_update
! CHECK-COUNT-2: fir.do_loop
! CHECK: omp.target_update
subroutine update_row(x)
  real :: x(9, 9)
  !$omp target update to(x(1, :))
end subroutine

! CHECK-LABEL: func.func @_QPupdate_range
! CHECK-NOT: fir.do_loop
subroutine update_range(x)
  real :: x(9)
  !$omp target update to(x(2:3))
end subroutine
