#if 0
; RUN: run_flang_front_end nvptx -emit-llvm | check_output
#endif

! CHECK-DAG: call void @__kmpc_distribute_for_static_loop_4u({{.*}}observe_schedule{{.*}}, i32 -1, i32 4, i8 0)
subroutine observe_schedule(threads)
  integer :: threads(99)
  integer, external :: omp_get_thread_num
  !$omp target teams distribute parallel do dist_schedule(static) schedule(static, 4)
  do i = 1, 99
    threads(i) = omp_get_thread_num()
  end do
end subroutine

! This loop's accesses still coalesce.
! CHECK-DAG: call void @__kmpc_distribute_for_static_loop_4u({{.*}}fill_array{{.*}}, i32 0, i32 0, i8 0)
subroutine fill_array(x)
  real :: x(99)
  !$omp target teams distribute parallel do dist_schedule(static) schedule(static, 4)
  do i = 1, 99
    x(i) = 1
  end do
end subroutine
