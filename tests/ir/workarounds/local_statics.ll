; The flag of a static variable becomes a guard on NVIDIA. On AMD, waiting lanes read the guard again.

; RUN: print_module | run_unit_stage | check_output NVIDIA
; RUN: print_module amdgpu | run_unit_stage | check_output AMD

@_ZGVZ5plainvE5value = internal global i8 0
@_ZGVZ7guardedvE5value = internal global i64 0

declare void @initialize()
declare i32 @__cxa_guard_acquire(ptr)
declare void @__cxa_guard_release(ptr)

; NVIDIA: [[GUARD:@_ZGVZ5plainvE5value.+]] = internal global i64 0, align 8
; NVIDIA-LABEL: @plain(
; NVIDIA: load atomic i8, ptr [[GUARD]] syncscope("device") acquire
; NVIDIA: call i32 @__cxa_guard_acquire(ptr [[GUARD]])
; NVIDIA: call void @initialize()
; NVIDIA-NEXT: call void @__cxa_guard_release(ptr [[GUARD]])
define void @plain() {
  %flag = load i8, ptr @_ZGVZ5plainvE5value
  %is_first = icmp eq i8 %flag, 0
  br i1 %is_first, label %initializer, label %end
initializer:
  call void @initialize()
  store i8 1, ptr @_ZGVZ5plainvE5value
  br label %end
end:
  ret void
}

; AMD-LABEL: @guarded(
; AMD: call void @__cxa_guard_release(
; AMD-NEXT: br label %[[JOIN:.*]]
; AMD: {{^}}[[JOIN]]:
; AMD-NEXT: call void @llvm.amdgcn.wave.barrier()
; AMD-NEXT: load atomic volatile i8, ptr @_ZGVZ7guardedvE5value acquire
define void @guarded() {
  %flag = load atomic i8, ptr @_ZGVZ7guardedvE5value acquire, align 8
  %is_unset = icmp eq i8 %flag, 0
  br i1 %is_unset, label %check, label %end
check:
  %status = call i32 @__cxa_guard_acquire(ptr @_ZGVZ7guardedvE5value)
  %is_first = icmp ne i32 %status, 0
  br i1 %is_first, label %initializer, label %end
initializer:
  call void @initialize()
  call void @__cxa_guard_release(ptr @_ZGVZ7guardedvE5value)
  br label %end
end:
  ret void
}
