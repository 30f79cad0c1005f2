; OpenMPOpt is skipped exactly where the passes take its place.

; RUN: print_module | run_opt -passes='default<O2>' -debug-pass-manager -disable-output
; RUN: check_diagnostics SKIPPED
; RUN: print_module | without_pass all run_opt -passes='default<O2>' -debug-pass-manager -disable-output
; RUN: check_diagnostics STOCK

; No kernel of this module was compiled with the plugin.
; RUN: print_module | run_opt -passes='lto<O2>' -debug-pass-manager -disable-output
; RUN: check_diagnostics STOCK

; SKIPPED-NOT: Running pass: OpenMPOpt
; SKIPPED: Skipping pass: OpenMPOpt
; SKIPPED-NOT: Running pass: OpenMPOpt
; STOCK: Running pass: OpenMPOpt

define void @function() {
  ret void
}
