; On NVIDIA an ordered update gets fences, and an atomic access to the stack becomes a plain one.

; RUN: print_module | run_link_stage | check_output
; RUN: print_module | without_pass workarounds run_link_stage | check_output OFF
; RUN: print_module amdgpu | run_link_stage | check_output OFF

; OFF-NOT: fence
; OFF-NOT: isspacep

; CHECK-LABEL: @update_in_order(
; CHECK-NEXT: atomicrmw add ptr %counter, i32 1 monotonic
; CHECK-NEXT: fence release
; CHECK-NEXT: atomicrmw add ptr %counter, i32 2 monotonic
; CHECK-NEXT: atomicrmw add ptr %counter, i32 3 syncscope("block") monotonic
; CHECK-NEXT: fence syncscope("block") acquire
; CHECK-NEXT: fence seq_cst
; CHECK-NEXT: atomicrmw add ptr %counter, i32 4 monotonic
; CHECK-NEXT: fence acquire
define void @update_in_order(ptr %counter) {
  %relaxed = atomicrmw add ptr %counter, i32 1 monotonic
  %release = atomicrmw add ptr %counter, i32 2 release
  %acquire = atomicrmw add ptr %counter, i32 3 syncscope("block") acquire
  %sequential = atomicrmw add ptr %counter, i32 4 seq_cst
  ret void
}

; CHECK-LABEL: @update_local(
; CHECK-NOT: cmpxchg
; CHECK: ret void
define void @update_local() {
  %slot = alloca i32, addrspace(5)
  %local = addrspacecast ptr addrspace(5) %slot to ptr
  %result = cmpxchg ptr %local, i32 0, i32 1 monotonic monotonic
  %old = call i32 @update_anywhere(ptr %local)
  ret void
}

; CHECK-LABEL: define i32 @update_anywhere(
; CHECK: call i1 @llvm.nvvm.isspacep.local(ptr %address)
; CHECK: atomicrmw add
; CHECK: phi i32
; CHECK: store i32
define i32 @update_anywhere(ptr %address) {
  %old = atomicrmw add ptr %address, i32 1 monotonic
  ret i32 %old
}
