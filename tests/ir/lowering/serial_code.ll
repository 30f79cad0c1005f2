; In a guarded kernel only the main thread has side effects, and barriers order them with the regions.

; RUN: lower_module | check_output
; RUN: check_diagnostics REMARK
; RUN: lower_module amdgpu | check_output

@advance_counter_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@broadcast_result_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@write_after_region_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@run_two_regions_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@run_serial_loop_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

; All threads must have read the counter before the main thread advances it.
; REMARK-DAG: with 1 parallel regions, 1 guarded segments and 2 barriers
; CHECK-LABEL: define void @advance_counter(
; CHECK: [[THREAD:%.*]] = call i32 @__ompdevice_get_member_id
; CHECK-NEXT: [[IS_MAIN:%.*]] = icmp eq i32 [[THREAD]], 0
; CHECK: %count = load i32, ptr %counter
; CHECK: call void @__ompdevice_synchronize_members
; CHECK-NEXT: br i1 [[IS_MAIN]],
; CHECK: store i32 %next, ptr %counter
; CHECK: call void @__ompdevice_synchronize_members
; CHECK: @__ompdevice_begin_team_region
define void @advance_counter(ptr %counter) #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @advance_counter_environment, ptr null)
  %count = load i32, ptr %counter
  %next = add i32 %count, 1
  store i32 %next, ptr %counter
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 %count, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

; The team gets the result of an atomic operation through shared memory.
; CHECK-LABEL: define void @broadcast_result(
; CHECK: br i1
; CHECK: %count = atomicrmw add
; CHECK-NEXT: store i32 %count, ptr addrspace(3) [[SLOT:@broadcast[.0-9]*]]
; CHECK: call void @__ompdevice_synchronize_members
; CHECK-NEXT: [[COUNT:%.*]] = load i32, ptr addrspace(3) [[SLOT]]
; CHECK: @__ompdevice_begin_team_region{{.*}}, i32 [[COUNT]])
define void @broadcast_result(ptr %counter) #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @broadcast_result_environment, ptr null)
  %count = atomicrmw add ptr %counter, i32 1 monotonic
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 %count, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

; After the last region the other threads return.
; CHECK-LABEL: define void @write_after_region(
; CHECK: [[IS_MAIN:%.*]] = icmp eq i32 %{{.*}}, 0
; CHECK: @__ompdevice_end_region
; CHECK: store i32 1, ptr %result
; CHECK: call void @__ompdevice_synchronize_members
; CHECK-NEXT: br i1 [[IS_MAIN]], label %{{[0-9]+}}, label %[[EXIT:[0-9]+]]
; CHECK: {{^}}[[EXIT]]:
; CHECK-NEXT: ret void
define void @write_after_region(ptr %result) #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @write_after_region_environment, ptr null)
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  store i32 1, ptr %result
  call void @__kmpc_target_deinit()
  ret void
}

; One barrier separates two regions, and none precedes or follows them.
; REMARK-DAG: with 2 parallel regions, 0 guarded segments and 1 barriers
; CHECK-LABEL: define void @run_two_regions(
; CHECK-NOT: barrier
; CHECK: @__ompdevice_end_region
; CHECK: call void @__ompdevice_synchronize_members
; CHECK: @__ompdevice_begin_team_region
; CHECK-NOT: barrier
define void @run_two_regions() #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @run_two_regions_environment, ptr null)
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

; A loop without a region has one guard and one barrier, and not one of each for each iteration.
; REMARK-DAG: with 1 parallel regions, 1 guarded segments and 1 barriers
; CHECK-LABEL: define void @run_serial_loop(
; CHECK-NOT: barrier
; CHECK: br i1
; CHECK-NOT: barrier
; CHECK: call void @run_serial_loop.loop(
; CHECK: call void @__ompdevice_synchronize_members
; CHECK-NEXT: @__ompdevice_begin_team_region
define void @run_serial_loop(ptr %array, i32 %length) #0 {
entry:
  %thread_kind = call i32 @__kmpc_target_init(ptr @run_serial_loop_environment, ptr null)
  br label %loop

loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %element = getelementptr i32, ptr %array, i32 %index
  store i32 %index, ptr %element
  %next = add i32 %index, 1
  %is_in_range = icmp slt i32 %next, %length
  br i1 %is_in_range, label %loop, label %exit

exit:
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

define void @region(ptr %thread, ptr %bound_thread) noinline {
  ret void
}
