#if 0
; RUN: print_hlfir amdgpu | check_output
; RUN: print_hlfir nvptx | check_output NVPTX
#endif

! CHECK-LABEL: func.func @_QPrun_task
! CHECK: %[[COPY:.*]] = fir.alloca f32
! CHECK: hlfir.assign %{{.*}} to %[[COPY]]
! CHECK-NEXT: omp.taskgroup {
! CHECK-NEXT: hlfir.declare %[[COPY]]
! NVPTX: omp.task private
subroutine run_task(x, y)
  !$omp declare target
  !$omp task firstprivate(x) shared(y)
  y = x
  !$omp end task
end subroutine
