; SizeStacks checks the depth in each function that may be recursive, and records the kernels' need.

; RUN: print_module | run_link_stage | check_output
; RUN: check_diagnostics REMARK
; RUN: print_module | without_pass size-stacks run_link_stage | check_output OFF
; RUN: print_module | grep -v '^  call void \(@direct\|%target\)' | run_link_stage | check_output OFF

; REMARK-COUNT-2: a function that may be recursive checks the stack's depth
; REMARK-NOT: remark
; OFF-NOT: __ompdevice_

; The frames of `kernel`, `direct` and `leaf`, each with an allowance for spilled registers.
; CHECK: @__ompdevice_fixed_stack_bytes = weak protected addrspace(1) constant i32 {{42[0-9][0-9]}}
; CHECK: @__ompdevice_stack_guard = weak protected addrspace(1) global

@table = global ptr @through_pointer

; CHECK-LABEL: define {{.*}} @kernel(
; CHECK: call ptr @llvm.stacksave.p0()
; CHECK: store volatile {{.*}} @__ompdevice_stack_origin
define ptx_kernel void @kernel(ptr %target) "kernel" {
  call void @direct()
  call void %target(ptr %target)
  ret void
}

; CHECK-LABEL: define {{.*}} @bounded(
; CHECK-NEXT: call void @leaf()
define ptx_kernel void @bounded() "kernel" {
  call void @leaf()
  ret void
}

; CHECK-LABEL: define void @direct(
; CHECK-NEXT: %variable = alloca
; CHECK: @__ompdevice_stack_guard
; CHECK: store volatile i32 1
define void @direct() {
  %variable = alloca [1000 x i8]
  call void @leaf()
  call void @direct()
  ret void
}

; CHECK-LABEL: define void @through_pointer(
; CHECK: @__ompdevice_stack_guard
define void @through_pointer(ptr %target) {
  call void %target(ptr %target)
  ret void
}

; CHECK-LABEL: define void @leaf(
; CHECK-NEXT: alloca
; CHECK-NEXT: ret void
define void @leaf() {
  %variable = alloca [3000 x i8]
  ret void
}
