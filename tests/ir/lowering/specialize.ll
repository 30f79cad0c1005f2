; SpecializeRuntimeCalls clones a function for each context, if the function depends on the context.

; RUN: lower_module | check_output
; RUN: check_diagnostics REMARK
; RUN: without_pass specialize-runtime-calls lower_module | check_output OFF
; RUN: check_diagnostics OFF-REMARK

; REMARK: specialized first for level_queries{{$}}
; OFF-REMARK: specialized first for {{.*}}state_in_memory
; OFF-NOT: @get_level.context

@first_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@second_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

; CHECK-LABEL: define void @first(
; CHECK: call i32 @__kmpc_target_init.context
; CHECK: call i32 [[SERIAL:@get_level.context[.0-9]*]]()
; CHECK: call void @ignore_context()
; CHECK: call void [[REGION:@region.context[.0-9]*]](
define void @first() #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @first_environment, ptr null)
  call i32 @get_level()
  call void @ignore_context()
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

; Callers that the passes cannot see still have the original.
; CHECK: define i32 @get_level()
; CHECK-NEXT: call i32 @omp_get_level()
define i32 @get_level() {
  %level = call i32 @omp_get_level()
  ret i32 %level
}

define void @ignore_context() {
  ret void
}

define void @region(ptr %thread, ptr %bound_thread) {
  call i32 @get_level()
  ret void
}

; Kernels with the same flags and features share their clones.
; CHECK: define void @second(
; CHECK: call i32 [[SERIAL]]()
; CHECK: call void [[REGION]](
define void @second() #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @second_environment, ptr null)
  call i32 @get_level()
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

; The runtime's clones have folded to constants.
; CHECK: define {{.*}} [[SERIAL]]()
; CHECK-NEXT: call i32 [[SERIAL_LEVEL:@omp_get_level.context[.0-9]*]]()
; CHECK: define {{.*}} [[SERIAL_LEVEL]]()
; CHECK-NOT: {{load|br }}
; CHECK: ret i32 0
