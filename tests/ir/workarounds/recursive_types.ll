; flang's table of a recursive derived type is declared ahead of its uses, so that the NVPTX back end
; can order the variables.

; RUN: print_flang_module | run_link_stage | tee linked.ll | check_output
; RUN: llc -mcpu=sm_90 linked.ll -o - | check_output PTX
; RUN: print_flang_module | without_pass all run_link_stage | check_output
; RUN: print_flang_module amdgpu | run_link_stage | check_output AMD

; CHECK: module asm ".extern .global .align 8 .u64 listXdtXnode[];"
; CHECK-NOT: module asm
; AMD-NOT: module asm

; PTX: .extern .global .align 8 .u64 listXdtXnode[];
; PTX: .visible .global .align 8 .u64 listXdtXnode[1] = {components};

@listXdtXnode = linkonce_odr addrspace(1) constant { ptr addrspace(1) } { ptr addrspace(1) @components }

; CHECK: @components = {{.*}} @"\01listXdtXnode"
@components = addrspace(1) constant { ptr addrspace(1) } { ptr addrspace(1) @listXdtXnode }

; This table refers to the recursive one, but not to itself.
; CHECK: @listXdtXowner = weak_odr
@listXdtXowner = weak_odr addrspace(1) constant { ptr addrspace(1) } { ptr addrspace(1) @components }
