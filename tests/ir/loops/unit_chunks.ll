; MapLoopIterations, on clang's two loops for `for schedule(static, 1)`.

; RUN: print_module | run_unit_stage | check_output FLATTENED
; RUN: check_diagnostics REMARK

; REMARK: removed the loop over a chunk of one iteration
; FLATTENED: [[BOUND:%[0-9]+]] = load i32, ptr %upper
; FLATTENED-NEXT: call void @__kmpc_for_static_init_4
; FLATTENED-NEXT: store i32 [[BOUND]], ptr %upper
; FLATTENED: store i32 %next, ptr %index
; FLATTENED-NEXT: br label %next_chunk
; FLATTENED-NOT: store i32 %next_upper

; A longer chunk, and the switch, keep both loops.
; RUN: print_module | sed 's/i32 1, i32 1)$/i32 1, i32 2)/' | run_unit_stage | check_output UNCHANGED
; RUN: print_module | without_pass map-loop-iterations run_unit_stage | check_output UNCHANGED

; UNCHANGED: store i32 %next, ptr %index
; UNCHANGED-NEXT: br label %iteration
; UNCHANGED: store i32 %next_upper, ptr %upper

define void @region() {
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  %index = alloca i32
  store i32 0, ptr %lower
  store i32 999, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 0, i32 33, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  br label %chunk

chunk:
  %unclamped = load i32, ptr %upper
  %clamped = call i32 @llvm.smin.i32(i32 %unclamped, i32 999)
  store i32 %clamped, ptr %upper
  %first = load i32, ptr %lower
  store i32 %first, ptr %index
  %has_chunk = icmp sle i32 %first, %clamped
  br i1 %has_chunk, label %iteration, label %exit

iteration:
  %current = load i32, ptr %index
  %is_in_chunk = icmp sle i32 %current, %clamped
  br i1 %is_in_chunk, label %body, label %next_chunk

body:
  %previous = load i32, ptr %index
  %next = add nsw i32 %previous, 1
  store i32 %next, ptr %index
  br label %iteration

next_chunk:
  %step = load i32, ptr %stride
  %previous_lower = load i32, ptr %lower
  %next_lower = add nsw i32 %previous_lower, %step
  store i32 %next_lower, ptr %lower
  %previous_upper = load i32, ptr %upper
  %next_upper = add nsw i32 %previous_upper, %step
  store i32 %next_upper, ptr %upper
  br label %chunk

exit:
  ret void
}

declare void @__kmpc_for_static_init_4(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32)
