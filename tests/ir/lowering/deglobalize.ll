; Deglobalize moves a variable that no other thread can reach to the thread's stack.

; RUN: print_module | run_unit_stage | check_output
; RUN: check_diagnostics REMARK --implicit-check-not=remark:
; RUN: print_module amdgpu | run_unit_stage | check_output AMD
; RUN: print_module | without_pass deglobalize run_unit_stage | check_output OFF

; REMARK: remark: {{.*}} moved a variable of 24 bytes to the thread's stack
; OFF-NOT: alloca [

; A tail call may not access its caller's stack.
; CHECK-LABEL: @use_privately(
; CHECK-NEXT: [[VARIABLE:%.*]] = alloca [24 x i8], align 16
; CHECK-NEXT: {{^}}  call void @fill(ptr [[VARIABLE]])
; CHECK-NEXT: ret void
; AMD-LABEL: @use_privately(
; AMD-NEXT: [[VARIABLE:%.*]] = alloca [24 x i8], align 16, addrspace(5)
; AMD-NEXT: addrspacecast ptr addrspace(5) [[VARIABLE]] to ptr
define void @use_privately() {
  %variable = call ptr @__kmpc_alloc_shared(i64 24)
  tail call void @fill(ptr %variable)
  call void @__kmpc_free_shared(ptr %variable, i64 24)
  ret void
}

; CHECK-LABEL: @use_variable_size(
; CHECK-NEXT: @__kmpc_alloc_shared(
define void @use_variable_size(i64 %size) {
  %variable = call ptr @__kmpc_alloc_shared(i64 %size)
  call void @__kmpc_free_shared(ptr %variable, i64 %size)
  ret void
}

; CHECK-LABEL: @use_large_variable(
; CHECK-NEXT: @__kmpc_alloc_shared(
define void @use_large_variable() {
  %variable = call ptr @__kmpc_alloc_shared(i64 1048576)
  call void @__kmpc_free_shared(ptr %variable, i64 1048576)
  ret void
}

; The second call of `free` could not be deleted.
; CHECK-LABEL: @free_indirectly(
; CHECK-NEXT: @__kmpc_alloc_shared(
define void @free_indirectly(i1 %condition, ptr %other) {
  %variable = call ptr @__kmpc_alloc_shared(i64 4)
  br i1 %condition, label %direct, label %indirect

direct:
  call void @__kmpc_free_shared(ptr %variable, i64 4)
  ret void

indirect:
  %merged = select i1 %condition, ptr %other, ptr %variable
  call void @__kmpc_free_shared(ptr %merged, i64 4)
  ret void
}

declare void @fill(ptr captures(none))
