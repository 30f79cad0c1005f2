; The passes call entry points that only ompdevice's runtime has, so another runtime ends the link.

; RUN: echo 'define i32 @__kmpc_target_init(ptr %a, ptr %b) { ret i32 -1 }' >runtime.ll
; RUN: print_module | opt | llvm-link - runtime.ll -o linked.bc
; RUN: if run_link_stage <linked.bc; then exit 1; fi
; RUN: check_diagnostics ERROR
; RUN: without_pass all run_link_stage <linked.bc | check_output OFF

; ERROR: error: ompdevice: the device runtime in this link is not ompdevice's

@kernel_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

; OFF-LABEL: define void @kernel(
; OFF-NEXT: call i32 @__kmpc_target_init(
define void @kernel() #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @kernel_environment, ptr null)
  call void @__kmpc_target_deinit()
  ret void
}
