#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK: omp.task depend(taskdependin -> {{.*}} if(%false)
! CHECK: omp.target_update map_entries({{[^)]*}}){{$}}
subroutine update(x)
  !$omp target update to(x) depend(in: x) nowait
end subroutine
