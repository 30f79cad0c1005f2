; flang's compare-and-swap loop for a real sum becomes one atomic operation.

; RUN: print_flang_module | run_unit_stage | check_output
; RUN: print_flang_module | sed 's/fadd double/fmul double/' | run_unit_stage | check_output UNCHANGED

; CHECK: atomicrmw fadd ptr %total, double %addend monotonic
; CHECK-NOT: cmpxchg
; UNCHANGED: cmpxchg

define void @add(ptr %total, double %addend, ptr %temporary) {
entry:
  %first = load atomic i64, ptr %total monotonic, align 8
  br label %retry

retry:
  %old_bits = phi i64 [ %first, %entry ], [ %seen, %retry ]
  %old = bitcast i64 %old_bits to double
  %new = fadd double %old, %addend
  store double %new, ptr %temporary
  %new_bits = load i64, ptr %temporary
  %result = cmpxchg ptr %total, i64 %old_bits, i64 %new_bits monotonic monotonic
  %seen = extractvalue { i64, i1 } %result, 0
  %is_done = extractvalue { i64, i1 } %result, 1
  br i1 %is_done, label %exit, label %retry

exit:
  ret void
}
