; LowerParallelRegions calls a region directly, with its captures as arguments, and makes a generic
; kernel SPMD. Without it, clang's kernel keeps the state machine.

; RUN: lower_module | check_output
; RUN: check_diagnostics REMARK
; RUN: without_pass lower-parallel-regions lower_module | check_output OFF

; REMARK: all threads run the serial code, with 1 parallel regions, 0 guarded segments and 0 barriers

; CHECK: @kernel_environment = {{.*}} { i8 0, i8 1, i8 3,
; OFF: @kernel_environment = {{.*}} { i8 1, i8 1, i8 1,
@kernel_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

; The function on the way to the region is inlined.
; CHECK-LABEL: define void @kernel(
; CHECK-NOT: @fork_region
; CHECK: [[IS_MEMBER:%.*]] = call i1 @__ompdevice_begin_team_region.context
; CHECK: br i1 [[IS_MEMBER]],
; CHECK: call void @region.context({{.*}}, ptr %data)
; CHECK: call void @__ompdevice_end_region
; OFF-LABEL: define void @kernel(
; OFF: call void @fork_region.context(
; OFF: define {{.*}} @fork_region.context(
; OFF: call i1 @__ompdevice_dispatch_region.context({{.*}}, ptr @wrapper,
define void @kernel(ptr %data) #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @kernel_environment, ptr null)
  %is_main = icmp eq i32 %thread_kind, -1
  br i1 %is_main, label %serial_code, label %exit

serial_code:
  call void @fork_region(ptr %data)
  call void @__kmpc_target_deinit()
  ret void

exit:
  ret void
}

; A caller that the passes cannot see may have workers.
; CHECK-LABEL: define void @fork_region(
; CHECK: call i1 @__ompdevice_dispatch_region(i32 0, i32 1, i32 -1, ptr @wrapper,
; CHECK: call i1 @__ompdevice_begin_region(
; CHECK: call void @region({{.*}}, ptr %data)
define void @fork_region(ptr %data) {
  %captures = alloca ptr
  store ptr %data, ptr %captures
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr @wrapper, ptr %captures, i64 1, i32 0)
  ret void
}

; A call that does not name its region is left to the runtime.
; CHECK-LABEL: define void @fork_pointer(
; CHECK-NEXT: call void @__kmpc_parallel_60(
define void @fork_pointer(ptr %region) {
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr %region, ptr null, ptr null, i64 0, i32 0)
  ret void
}

; A nested region is serialized.
; CHECK-LABEL: define {{.*}} @region.context(
; CHECK-NOT: dispatch_region
; CHECK: call i1 @__ompdevice_begin_region.context
; CHECK: call void @nested_region(
define void @region(ptr %thread, ptr %bound_thread, ptr %data) noinline {
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @nested_region, ptr @wrapper, ptr null, i64 0, i32 0)
  ret void
}

define void @nested_region(ptr %thread, ptr %bound_thread) {
  ret void
}

define void @wrapper(i16 %level, i32 %thread) {
  ret void
}
