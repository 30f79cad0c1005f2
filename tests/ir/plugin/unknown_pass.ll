; An unknown name in OMPDEVICE_DISABLE_PASSES ends the build, at either stage.

; RUN: if print_module | without_pass deglobalize,inline run_unit_stage; then exit 1; fi
; RUN: check_diagnostics
; RUN: if print_module | without_pass inline run_link_stage; then exit 1; fi
; RUN: check_diagnostics

; CHECK: error: ompdevice: OMPDEVICE_DISABLE_PASSES names the unknown pass `inline`: expected some of
; CHECK-SAME: map-loop-iterations
