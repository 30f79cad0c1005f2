; flang's device functions become hidden and convergent, as clang's are.

; RUN: print_flang_module | run_unit_stage | check_output
; RUN: print_flang_module | without_pass workarounds run_unit_stage | check_output OFF
; RUN: print_module | run_unit_stage | check_output OFF

; OFF-NOT: {{hidden|convergent}}

; CHECK: define hidden void @exported() [[CONVERGENT:#[0-9]+]]
define void @exported() {
  call void @local()
  call void @external()
  ret void
}

; CHECK: define protected void @visible_to_host() [[CONVERGENT]]
define protected void @visible_to_host() {
  ret void
}

; CHECK: define internal void @local() [[CONVERGENT]]
define internal void @local() {
  ret void
}

; CHECK: declare void @external(){{$}}
declare void @external()

; CHECK: attributes [[CONVERGENT]] = { convergent }
