#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK-LABEL: func.func @_QPfill_strided
! CHECK: omp.target_enter_data if(
! CHECK: omp.target map_entries
! CHECK: omp.target_exit_data if(
subroutine fill_strided(x)
  real :: x(:)
  !$omp target map(from: x)
  x = 1
  !$omp end target
end subroutine

! CHECK-LABEL: func.func @_QPfill_contiguous
! CHECK-NOT: omp.target_enter_data
subroutine fill_contiguous(x)
  real, contiguous :: x(:)
  !$omp target map(from: x)
  x = 1
  !$omp end target
end subroutine
