#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK-COUNT-2: omp.map.bounds {{.*}} extent(%{{[0-9]+}}#1 : index)
! CHECK: omp.map.info
subroutine map_line(x)
  real, allocatable :: x(:, :, :)
  !$omp target enter data map(to: x(:, 2, 3))
end subroutine
