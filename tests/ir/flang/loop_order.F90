#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK: omp.wsloop
! CHECK-NOT: order(
subroutine run_loop
  !$omp parallel do order(concurrent)
  do i = 1, 9
  end do
end subroutine
