; A `distribute` loop that runs one iteration for each of clang's default chunks gets chunks of one
; iteration. loops/combined.ll has the loop whose region runs the whole chunk.

; RUN: print_module | run_unit_stage | check_output
; RUN: check_diagnostics REMARK --implicit-check-not=remark:
; RUN: print_module | without_pass workarounds run_unit_stage | check_output OFF

; REMARK: remark: {{.*}} gave the teams chunks of one iteration

; CHECK-LABEL: @start_default_schedule(
; CHECK: @__kmpc_distribute_static_init_4({{.*}}, i32 1, i32 1)
; OFF: @__kmpc_distribute_static_init_4({{.*}}, i32 1, i32 %block_size)
define void @start_default_schedule(ptr %last, ptr %lower, ptr %upper, ptr %stride) {
  %block_size = call i32 @__kmpc_get_hardware_num_threads_in_block()
  call void @__kmpc_distribute_static_init_4(ptr null, i32 0, i32 91, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 %block_size)
  ret void
}

; CHECK-LABEL: @start_explicit_schedule(
; CHECK: @__kmpc_distribute_static_init_4({{.*}}, i32 1, i32 128)
define void @start_explicit_schedule(ptr %last, ptr %lower, ptr %upper, ptr %stride) {
  call void @__kmpc_distribute_static_init_4(ptr null, i32 0, i32 91, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 128)
  ret void
}

declare i32 @__kmpc_get_hardware_num_threads_in_block()
declare void @__kmpc_distribute_static_init_4(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32)
