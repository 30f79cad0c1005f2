; A function whose result may not be on the stack is inlined, and writes through a generic address.

; RUN: lower_module amdgpu | check_output
; RUN: without_pass workarounds lower_module amdgpu | check_output OFF

define void @make(ptr addrspace(5) sret(i64) %result) noinline {
  store i64 7, ptr addrspace(5) %result
  ret void
}

define void @forward(ptr addrspace(5) sret(i64) %result) noinline {
  call void @make(ptr addrspace(5) sret(i64) %result)
  ret void
}

; CHECK-LABEL: @kernel(
; CHECK: call void @make(ptr addrspace(5) sret(i64) %local)
; CHECK-NOT: call void @forward
; CHECK: store i64 7, ptr %object
; OFF: call void @forward(
define amdgpu_kernel void @kernel(ptr %object) #0 {
  %local = alloca i64, addrspace(5)
  call void @make(ptr addrspace(5) sret(i64) %local)
  %truncated = addrspacecast ptr %object to ptr addrspace(5)
  call void @forward(ptr addrspace(5) sret(i64) %truncated)
  ret void
}
