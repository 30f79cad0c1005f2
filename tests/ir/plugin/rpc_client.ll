; The link has the runtime use only the host library's RPC client, since libomptarget's slows every
; launch. It keeps that for a constructor, and removes either client if nothing uses it.

; RUN: print_module | grep -v '^declare' | grep -v global_ctors | run_link_stage | check_output OURS
; RUN: print_module | grep -v '^declare' | run_link_stage | check_output LLVM
; RUN: print_module | grep -v '^declare' | grep -v '^  store' | run_link_stage | check_output NONE
; RUN: print_module | grep -v '^declare' | grep -v '^  store' | without_pass all run_link_stage | check_output LLVM

; OURS-NOT: @__llvm_rpc_client
; OURS: @__ompdevice_rpc_client = protected global
; OURS-NOT: @__llvm_rpc_client
; LLVM: @__llvm_rpc_client = protected global
; NONE-NOT: _rpc_client
@__llvm_rpc_client = protected global i64 0
@__ompdevice_rpc_client = protected global i64 0
@llvm.used = appending global [2 x ptr] [ptr @__llvm_rpc_client, ptr @__ompdevice_rpc_client], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @construct, ptr null }]

define void @use_client() "ompdevice-runtime" {
  store i64 1, ptr @__llvm_rpc_client
  ret void
}

define void @construct() {
  call void @use_client()
  ret void
}

define ptx_kernel void @kernel() #0 {
  call void @use_client()
  ret void
}
