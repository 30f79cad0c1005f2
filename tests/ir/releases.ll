; Code of different LLVM releases does not link, and the plugin does not load into another release.

; RUN: print_module | { ! run_link_stage; } && check_diagnostics LINK
; LINK: kernel was compiled for LLVM 21, but this link is by LLVM 2{{[0-9]}}: compile all

; RUN: echo 'void LLVMGetVersion(int *major, int *minor, int *patch) { *major = 21; }' | cc -shared -x c - -o version.so
; RUN: ! LD_PRELOAD=$PWD/version.so "$LLVM_PREFIX/bin/clang" -fpass-plugin="$PLUGIN" -x c -c /dev/null 2>diagnostics && check_diagnostics LOAD
; LOAD: these flags are for LLVM [[RELEASE:[0-9]+]], but the compiler is of LLVM 21: use clang or flang [[RELEASE]]

define void @kernel() "kernel" "ompdevice-llvm-release"="21" {
  ret void
}
