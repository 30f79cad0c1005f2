#if 0
; RUN: print_hlfir host -fdo-concurrent-to-openmp=device | check_output
#endif

! CHECK: omp.loop_nest
! CHECK: hlfir.assign
! CHECK: hlfir.declare {{.*}}Eoffset"
subroutine add_offset(x, offset)
  real :: x(9), offset
  do concurrent (i = 1:9) local_init(offset)
    offset = offset + i
    x(i) = offset
  end do
end subroutine
