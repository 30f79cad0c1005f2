#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK: map_clauses(tofrom)
! CHECK: map_clauses(to)
subroutine map_twice(x)
  !$omp target map(from: x) map(to: x)
  x = x + 1
  !$omp end target
end subroutine
