; `std::generate_canonical` computes in `double`. Any other arithmetic on `long double` is rejected.

; RUN: print_module | run_unit_stage >unit.ll && check_output <unit.ll
; RUN: ! run_link_stage <unit.ll && check_diagnostics ERROR
; RUN: sed 's/x86_fp80/fp128/g' unit.ll >aarch64.ll
; RUN: ! run_link_stage <aarch64.ll && check_diagnostics ERROR

declare x86_fp80 @_ZSt3loge(x86_fp80)

; CHECK-LABEL: @_ZSt18generate_canonicalId(
; CHECK-NOT: x86_fp80
; CHECK: [[RANGE:%.*]] = fadd double {{%.*}}, 1.000000e+00
; CHECK: bitcast double [[RANGE]] to i64
; CHECK-NOT: x86_fp80
; CHECK: ret i64
define i64 @_ZSt18generate_canonicalId(i64 %maximum) {
  %wide = uitofp i64 %maximum to x86_fp80
  %range = fadd x86_fp80 %wide, 0xK3FFF8000000000000000
  %numerator = call x86_fp80 @_ZSt3loge(x86_fp80 %range)
  %denominator = call x86_fp80 @_ZSt3loge(x86_fp80 0xK40008000000000000000)
  %quotient = fdiv x86_fp80 %numerator, %denominator
  %bit_count = fptoui x86_fp80 %quotient to i64
  ret i64 %bit_count
}

; ERROR: error: ompdevice: in widen {{.*}} replace `long double`
define void @widen(double %value, ptr %result) {
  %wide = fpext double %value to x86_fp80
  store x86_fp80 %wide, ptr %result
  ret void
}
