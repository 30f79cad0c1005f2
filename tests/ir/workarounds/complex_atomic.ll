; flang's atomic library calls get the variable's size, and generic addresses.

; RUN: print_flang_module amdgpu | run_unit_stage | check_output
; RUN: print_flang_module amdgpu | without_pass workarounds run_unit_stage | check_output OFF

; CHECK-LABEL: @update(
; CHECK: [[OLD:%.*]] = addrspacecast ptr addrspace(5) %old to ptr
; CHECK: call void @__atomic_load(i64 16, ptr %variable, ptr [[OLD]], i32 0)
; CHECK: call i1 @__atomic_compare_exchange(i64 16, ptr %variable, ptr %{{.*}}, ptr %{{.*}}, i32 2, i32 2)
; OFF: call void @__atomic_load(i64 8, ptr %variable, ptr addrspace(5) %old, i32 0)
define void @update(ptr %variable) {
  %old = alloca { double, double }, addrspace(5)
  %new = alloca { double, double }, addrspace(5)
  call void @__atomic_load(i64 8, ptr %variable, ptr addrspace(5) %old, i32 0)
  %before = load { double, double }, ptr addrspace(5) %old
  %succeeded = call i1 @__atomic_compare_exchange(i64 8, ptr %variable, ptr addrspace(5) %old, ptr addrspace(5) %new, i32 2, i32 2)
  %after = load { double, double }, ptr addrspace(5) %old
  ret void
}

; The size of a store is already correct.
; CHECK-LABEL: @write(
; CHECK: call void @__atomic_store(i64 8, ptr %variable, ptr %value, i32 0)
define void @write(ptr %variable, ptr %value) {
  call void @__atomic_store(i64 8, ptr %variable, ptr %value, i32 0)
  ret void
}

declare void @__atomic_load(i64, ptr, ptr addrspace(5), i32)
declare void @__atomic_store(i64, ptr, ptr, i32)
declare i1 @__atomic_compare_exchange(i64, ptr, ptr addrspace(5), ptr addrspace(5), i32, i32)
