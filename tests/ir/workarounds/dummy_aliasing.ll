; Within one call, a write to a dummy argument leaves the others unchanged. Across two calls it need not.

; RUN: print_flang_module | run_opt -passes='default<O2>' | check_output CHECK,FIXED
; RUN: print_flang_module host | run_opt -passes='default<O2>' | check_output CHECK,FIXED
; RUN: print_flang_module | without_pass workarounds run_opt -passes='default<O2>' | check_output CHECK,OFF

; CHECK-LABEL: define {{.*}} @step(
; CHECK: store
; CHECK-NOT: load
; CHECK: ret
define i32 @step(ptr %source, ptr %total) {
  %value = load i32, ptr %source, !tbaa !100
  %next = add i32 %value, 1
  store i32 %next, ptr %total, !tbaa !101
  %again = load i32, ptr %source, !tbaa !100
  ret i32 %again
}

; CHECK-LABEL: define {{.*}} @call_twice(
; CHECK: store
; FIXED: load i32, ptr %a
; OFF-NOT: load
; CHECK: ret
define i32 @call_twice(ptr %a, ptr %b, ptr %c) {
  call i32 @step(ptr %a, ptr %b)
  call i32 @step(ptr %b, ptr %c)
  %result = call i32 @step(ptr %a, ptr %b)
  ret i32 %result
}

!100 = !{!102, !102, i64 0}
!101 = !{!103, !103, i64 0}
!102 = !{!"dummy arg data/source", !104, i64 0}
!103 = !{!"dummy arg data/total", !104, i64 0}
!104 = !{!"dummy arg data", !105, i64 0}
!105 = !{!"any data access", !106, i64 0}
!106 = !{!"Flang function root step"}
