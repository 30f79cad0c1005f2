; A `simd` loop loses its demand for vectorization and its claim that the iterations are
; independent, and keeps its other hints.

; RUN: print_module | run_unit_stage | check_output CHECK --implicit-check-not='llvm.loop.{{vectorize|parallel_accesses}}'
; RUN: print_module | without_pass workarounds run_unit_stage | check_output OFF

; CHECK: !llvm.loop
; CHECK: !"llvm.loop.unroll.disable"
; OFF: !"llvm.loop.vectorize.enable"
define void @run_loop(i1 %condition) {
entry:
  br label %loop

loop:
  br i1 %condition, label %loop, label %exit, !llvm.loop !0

exit:
  ret void
}

!0 = distinct !{!0, !1, !2, !3}
!1 = !{!"llvm.loop.vectorize.enable", i1 true}
!2 = !{!"llvm.loop.unroll.disable"}
!3 = !{!"llvm.loop.parallel_accesses", !4}
!4 = distinct !{}
