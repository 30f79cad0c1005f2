#if 0
; RUN: print_hlfir amdgpu | check_output
; RUN: print_hlfir nvptx | check_output NVPTX
#endif

! CHECK: omp.wsloop
! CHECK-COUNT-2: omp.taskgroup
! NVPTX: omp.sections
subroutine run_sections(x, y)
  !$omp target parallel map(x, y)
  !$omp sections
  x = 1
  !$omp section
  y = 2
  !$omp end sections
  !$omp end target parallel
end subroutine
