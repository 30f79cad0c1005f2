#if 0
; RUN: print_hlfir nvptx | check_output
#endif

! CHECK-LABEL: func.func @_QPfill_columns
! CHECK: omp.parallel
! CHECK-NEXT: omp.wsloop
subroutine fill_columns(x)
  real :: x(9, 9)
  !$omp target teams loop
  do j = 1, 9
    !$omp loop bind(parallel)
    do i = 1, 9
      x(i, j) = 1
    end do
  end do
end subroutine

! CHECK-LABEL: func.func @_QPuse_team_temporary
! CHECK-NOT: omp.parallel
subroutine use_team_temporary(x)
  real :: x(9, 9)
  !$omp target teams loop private(temporary)
  do j = 1, 9
    !$omp loop bind(parallel)
    do i = 1, 9
      temporary = i
      x(i, j) = temporary
    end do
  end do
end subroutine
