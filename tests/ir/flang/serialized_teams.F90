#if 0
; RUN: run_flang_front_end host -emit-llvm | check_output
#endif

! CHECK: call void @__kmpc_push_num_threads
! CHECK-NEXT: call void @__kmpc_fork_call_if(ptr {{[^,]*}}, i32 1, ptr {{[^,]*}}, i32 1,
subroutine fill_array(x, is_parallel)
  real :: x(9)
  logical :: is_parallel
  !$omp target teams distribute parallel do if(is_parallel)
  do i = 1, 9
    x(i) = 1
  end do
end subroutine
