; flang's reduction across teams is replaced if it is in a loop, and not if it runs once.

; RUN: print_flang_module | run_unit_stage | check_output
; RUN: print_flang_module | sed 's/br i1 %has_more, label %reduce, /br /' | run_unit_stage | check_output UNCHANGED

; CHECK: call i32 @__kmpc_nvptx_parallel_reduce_nowait_v2(ptr null, i64 4, ptr %list,
; CHECK: call void @__kmpc_critical(
; CHECK-NEXT: store i32 1, ptr %total
; CHECK-NEXT: call void @__kmpc_end_critical(
; UNCHANGED: call i32 @__kmpc_nvptx_teams_reduce_nowait_v2(

define void @teams(ptr %list, ptr %total, i1 %has_more) {
entry:
  br label %reduce

reduce:
  %result = call i32 @__kmpc_nvptx_teams_reduce_nowait_v2(ptr null, ptr null, i32 1024, i64 4, ptr %list, ptr null, ptr null, ptr null, ptr null, ptr null, ptr null)
  %has_total = icmp eq i32 %result, 1
  br i1 %has_total, label %combine, label %next

combine:
  store i32 1, ptr %total
  br label %next

next:
  br i1 %has_more, label %reduce, label %exit

exit:
  ret void
}
