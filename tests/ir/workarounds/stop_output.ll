; A host module from flang that launches kernels flushes its units at `quick_exit`.

; RUN: print_flang_module host | run_unit_stage | tee once.ll | check_output
; RUN: run_unit_stage <once.ll | check_output
; RUN: print_flang_module host | without_pass workarounds run_unit_stage | check_output OFF
; RUN: print_flang_module host | sed 's/__tgt_target_kernel/other/' | run_unit_stage | check_output OFF
; RUN: print_module host | run_unit_stage | check_output OFF

; CHECK: @llvm.global_ctors = appending global [1 x {{.*}} @ompdevice.register_flush
; CHECK: call void @_FortranAFlush(i32 -1)
; CHECK: call i32 @at_quick_exit(ptr @ompdevice.flush_units)
; OFF-NOT: at_quick_exit

define void @launch() {
  call i32 @__tgt_target_kernel(ptr null, i64 -1, i32 0, i32 0, ptr null, ptr null)
  ret void
}

declare i32 @__tgt_target_kernel(ptr, i64, i32, i32, ptr, ptr)
