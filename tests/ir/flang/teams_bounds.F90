#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK-LABEL: func.func @_QPassign_before_loop
! CHECK: omp.flush
! CHECK-NEXT: omp.distribute
subroutine assign_before_loop(x)
  !$omp target teams
  x = 1
  !$omp distribute
  do i = 1, 9
  end do
  !$omp end target teams
end subroutine

! CHECK-LABEL: func.func @_QPrun_loop_alone
! CHECK-NOT: omp.flush
subroutine run_loop_alone
  !$omp target teams distribute
  do i = 1, 9
  end do
end subroutine
