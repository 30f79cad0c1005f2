; MapLoopIterations gives a `simd` loop a threaded version. The variants are made by substitution.

; RUN: print_module | run_unit_stage | check_output
; RUN: check_diagnostics REDUCTION
; RUN: print_module | without_pass map-loop-iterations run_unit_stage | check_output OFF

; REDUCTION: a team's threads can run this `simd` loop, with 0 barriers
; CHECK-LABEL: define i32 @sum_row(
; CHECK: call i1 @__ompdevice_is_simd_threaded_placeholder(i64 {{%.*}}, i1 true)
; CHECK: define internal void @sum_row.header({{.*}}) [[THREADED:#[0-9]+]]
; CHECK: call i32 @__ompdevice_get_thread_num_placeholder()
; CHECK: call i64 @__ompdevice_reduce_scalar_placeholder(
; CHECK: attributes [[THREADED]] = { convergent noinline "ompdevice-simd-loop" }
; OFF-NOT: placeholder

; A store that another iteration's load may precede.
; RUN: print_module | sed 's/; shift//' | run_unit_stage | check_output LOCK-STEP
; LOCK-STEP-LABEL: define internal void @sum_row.header(
; LOCK-STEP: call void @__ompdevice_synchronize_team_placeholder()

; One that only its own iteration reads needs no barrier.
; RUN: print_module | sed 's/; update//' | run_unit_stage >/dev/null; check_diagnostics REDUCTION

; RUN: print_module | sed 's/; flag//' | run_unit_stage | check_output OFF; check_diagnostics FLAG
; FLAG: because its iterations store to the same address
; RUN: print_module | sed 's/; call//' | run_unit_stage | check_output OFF; check_diagnostics CALL
; CALL: because it calls a function that cannot be inlined
; RUN: print_module | sed 's/; scan//' | run_unit_stage | check_output OFF; check_diagnostics SCAN
; SCAN: because it carries a value that is not a simple reduction

define i32 @sum_row(ptr %row, ptr %other, i32 %length) {
entry:
  br label %header

header:
  %index = phi i32 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %new_sum, %body ]
  %has_more = icmp slt i32 %index, %length
  br i1 %has_more, label %body, label %exit

body:
  %address = getelementptr i32, ptr %row, i32 %index
  %other_address = getelementptr i32, ptr %other, i32 %index
  %element = load i32, ptr %address
  %new_sum = add nsw i32 %sum, %element
  ; shift store i32 %element, ptr %other_address
  ; update store i32 1, ptr %address
  ; flag store i32 %element, ptr %other
  ; call call void @unknown()
  ; scan store i32 %new_sum, ptr %address
  %next = add nsw i32 %index, 1
  br label %header, !llvm.loop !0

exit:
  ret i32 %sum
}

declare void @unknown()

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.parallel_accesses", !2}
!2 = distinct !{}
