; flang's `critical` gets a loop that admits the lanes of a warp one at a time.

; RUN: print_flang_module | run_unit_stage | check_output
; RUN: print_flang_module | without_pass workarounds run_unit_stage | check_output OFF
; RUN: print_module | run_unit_stage | check_output OFF

; OFF-NOT: @__kmpc_syncwarp

; CHECK-LABEL: @write_exclusively(
; CHECK: [[LANES:%.*]] = call i64 @__kmpc_warp_active_thread_mask()
; CHECK: br label %[[HEADER:.*]]
; CHECK: call void @__kmpc_critical(
; CHECK-NEXT: store i32 1, ptr %variable
; CHECK-NEXT: call void @__kmpc_end_critical(
; CHECK-NEXT: br label %[[LATCH:.*]]
; CHECK: {{^}}[[HEADER]]:
; CHECK-NEXT: phi i64 [ [[LANES]],
; CHECK: br i1 %{{.*}}, label %{{.*}}, label %[[LATCH]]
; CHECK: {{^}}[[LATCH]]:
; CHECK-NEXT: call void @__kmpc_syncwarp(i64 [[LANES]])
; CHECK: br i1 %{{.*}}, label %[[HEADER]],
define void @write_exclusively(ptr %variable) {
  %context = call i32 @__kmpc_global_thread_num(ptr null)
  call void @__kmpc_critical(ptr null, i32 %context, ptr null)
  store i32 1, ptr %variable
  call void @__kmpc_end_critical(ptr null, i32 %context, ptr null)
  ret void
}

; A construct that stops the program has no end, and needs no loop.
; CHECK-LABEL: @stop_exclusively(
; CHECK-NEXT: @__kmpc_global_thread_num(
; CHECK-NEXT: @__kmpc_critical(
; CHECK-NEXT: unreachable
define void @stop_exclusively() {
  %context = call i32 @__kmpc_global_thread_num(ptr null)
  call void @__kmpc_critical(ptr null, i32 %context, ptr null)
  unreachable
}

declare i32 @__kmpc_global_thread_num(ptr)
declare void @__kmpc_critical(ptr, i32, ptr)
declare void @__kmpc_end_critical(ptr, i32, ptr)
