; On AMD a variable's address is in the stack's address space. When the variable moves to shared
; memory, so must each select, phi and comparison that optimization has made of that address.

; RUN: lower_module amdgpu | check_output

@kernel_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

; CHECK-LABEL: define void @kernel(
; CHECK: [[ADDRESS:%.*]] = addrspacecast ptr addrspace(3) @team_variable to ptr
; CHECK: select i1 %condition, ptr [[ADDRESS]], ptr %
define void @kernel(i1 %condition) #1 {
entry:
  %shared = alloca [8 x i32], addrspace(5)
  %other = alloca [8 x i32], addrspace(5)
  %private_captures = alloca ptr, addrspace(5)
  %temporary = alloca double, addrspace(5)
  %arguments = alloca ptr addrspace(5), addrspace(5)
  %thread_kind = call i32 @__kmpc_target_init(ptr @kernel_environment, ptr null)
  %start = select i1 %condition, ptr addrspace(5) %shared, ptr addrspace(5) %other
  %end = getelementptr i32, ptr addrspace(5) %start, i32 8
  br label %loop

loop:
  %element = phi ptr addrspace(5) [ %start, %entry ], [ %next, %loop ]
  store i32 0, ptr addrspace(5) %element
  %next = getelementptr i32, ptr addrspace(5) %element, i32 1
  %is_done = icmp eq ptr addrspace(5) %next, %end
  br i1 %is_done, label %exit, label %loop

exit:
  ; This address must stay on the stack.
  store ptr addrspace(5) %temporary, ptr addrspace(5) %arguments
  %generic_arguments = addrspacecast ptr addrspace(5) %arguments to ptr
  call void @outlined_loop(ptr %generic_arguments)
  %captures = addrspacecast ptr addrspace(5) %private_captures to ptr
  %address = addrspacecast ptr addrspace(5) %shared to ptr
  store ptr %address, ptr %captures
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @write_capture, ptr null, ptr %captures, i64 1, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

define void @outlined_loop(ptr %arguments) noinline {
  %temporary = load ptr addrspace(5), ptr %arguments
  %value = load volatile double, ptr addrspace(5) %temporary
  ret void
}

define void @write_capture(ptr %thread, ptr %bound_thread, ptr %variable) noinline {
  %old = load i32, ptr %variable
  store i32 %old, ptr %variable
  ret void
}

; CHECK: define internal void @kernel.loop(
; CHECK: phi ptr [
; CHECK: icmp eq ptr %
