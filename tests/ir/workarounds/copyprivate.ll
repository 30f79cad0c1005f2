; The variables of a `copyprivate` clause and their list move to memory that the team can read.

; RUN: print_module | without_pass deglobalize run_unit_stage | check_output
; RUN: check_diagnostics REMARK
; RUN: print_module | without_pass workarounds run_unit_stage | check_output OFF

; REMARK: globalized the variables of a copyprivate clause
; OFF-NOT: call ptr @__kmpc_alloc_shared

declare void @__kmpc_copyprivate(ptr, i32, i64, ptr, ptr, i32)

; CHECK-LABEL: define void @region(
; CHECK: [[LIST:%.*]] = call ptr @__kmpc_alloc_shared(i64 16)
; CHECK-DAG: [[VARIABLE:%.*]] = call ptr @__kmpc_alloc_shared(i64 4)
; CHECK-DAG: call ptr @__kmpc_alloc_shared(i64 67)
; CHECK-DAG: call ptr @llvm.ptrmask.p0.i64(ptr {{%.*}}, i64 -64)
; CHECK: store ptr [[VARIABLE]], ptr [[LIST]]
; CHECK: call void @__kmpc_free_shared(ptr [[VARIABLE]]
; CHECK: call void @__kmpc_free_shared(ptr [[LIST]]
define void @region(ptr %copy, i32 %is_source) {
  %variable = alloca i32
  %aligned = alloca i32, align 64
  %list = alloca [2 x ptr]
  store ptr %variable, ptr %list
  %second = getelementptr ptr, ptr %list, i64 1
  store ptr %aligned, ptr %second
  call void @__kmpc_copyprivate(ptr null, i32 0, i64 16, ptr %list, ptr %copy, i32 %is_source)
  ret void
}
