; On NVIDIA, each kernel gets its own copy of a shared variable, unless a function also names it.

; RUN: print_module | run_link_stage | check_output
; RUN: print_module | without_pass all run_link_stage | check_output UNCHANGED

; CHECK: @scratch1 = internal addrspace(3) global [2 x i64] undef, align 16
; CHECK-NOT: @state1
; CHECK: store volatile i32 1, ptr addrspacecast (ptr addrspace(3) @[[FIRST:scratch1?]] to ptr)
; CHECK-NOT: @[[FIRST]] to
; CHECK: store volatile i32 2, ptr addrspacecast (ptr addrspace(3) @scratch
; UNCHANGED-NOT: @scratch1

@scratch = internal addrspace(3) global [2 x i64] undef, align 16
@state = internal addrspace(3) global i32 undef

define void @first() "kernel" {
  store volatile i32 1, ptr addrspacecast (ptr addrspace(3) @scratch to ptr)
  store volatile i32 1, ptr addrspace(3) @state
  call void @read_state()
  ret void
}

define void @second() "kernel" {
  store volatile i32 2, ptr addrspacecast (ptr addrspace(3) @scratch to ptr)
  store volatile i32 2, ptr addrspace(3) @state
  call void @read_state()
  ret void
}

define void @read_state() noinline {
  %state = load volatile i32, ptr addrspace(3) @state
  ret void
}
