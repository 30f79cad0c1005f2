; flang's math goes to libdevice, unless PTX has an instruction for it. flang cannot compile for
; NVPTX without this, so no switch disables it.

; RUN: print_flang_module | run_flang_codegen | check_output
; RUN: print_flang_module | without_pass all run_flang_codegen | check_output

; CHECK-LABEL: @call_functions(
; CHECK-NEXT: call double @__nv_exp(double %x)
; CHECK-NEXT: call float @__nv_erff(float %y)
; CHECK-NEXT: call double @llvm.sqrt.f64(double %x)
; CHECK-NEXT: [[ROUNDED:%.*]] = call double @llvm.round.f64(double %x)
; CHECK-NEXT: fptosi double [[ROUNDED]] to i32
define void @call_functions(double %x, float %y, ptr %results) {
  %exponential = call double @llvm.exp.f64(double %x)
  %error = call float @erff(float %y)
  %root = call double @llvm.sqrt.f64(double %x)
  %nearest = call i32 @llvm.lround.i32.f64(double %x)
  store volatile double %exponential, ptr %results
  store volatile float %error, ptr %results
  store volatile double %root, ptr %results
  store volatile i32 %nearest, ptr %results
  ret void
}

; CHECK-LABEL: @call_vector_form(
; CHECK-COUNT-2: call double @__nv_exp(
define <2 x double> @call_vector_form(<2 x double> %x) {
  %result = call <2 x double> @llvm.exp.v2f64(<2 x double> %x)
  ret <2 x double> %result
}

declare float @erff(float)

; CHECK: define {{.*}} @__nv_exp(
; CHECK-NOT: call {{.*}} @__nvvm_reflect
