; flang's reduction of an array gets complete descriptors, the array's size, and copies of its value.

; RUN: print_flang_module | run_unit_stage | check_output
; RUN: print_flang_module | without_pass workarounds run_unit_stage | check_output OFF

; OFF-NOT: @llvm.memcpy

%struct._globalized_locals_ty = type { [3 x i16] }

; The host allocates the teams' records by this size.
; CHECK: @kernel_environment = {{.*}} i32 1, i32 1, i32 6, i32 0 }
@kernel_environment = constant %Environment { %Configuration { i8 0, i8 1, i8 2, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

define void @kernel(ptr %list) "kernel" {
  %thread_kind = call i32 @__kmpc_target_init(ptr @kernel_environment, ptr null)
  call i32 @__kmpc_nvptx_teams_reduce_nowait_v2(ptr null, ptr null, i32 1024, i64 8, ptr %list, ptr @shuffle_scalar, ptr @copy_between_warps, ptr @_omp_reduction_list_to_global_copy_func, ptr null, ptr null, ptr null)
  call void @__kmpc_target_deinit()
  ret void
}

define void @_omp_reduction_list_to_global_copy_func(ptr %buffer, i32 %index, ptr %list) {
  %record = getelementptr %struct._globalized_locals_ty, ptr %buffer, i32 %index
  ret void
}

; CHECK-LABEL: @reduce(
; CHECK-NEXT: (ptr null, i64 14, ptr %list, ptr @shuffle_array, {{.*}}) [[LAYOUT:#[0-9]+]]
; CHECK-NEXT: (ptr null, i64 8, ptr %list, ptr @shuffle_scalar,
define void @reduce(ptr %list) {
  call i32 @__kmpc_nvptx_parallel_reduce_nowait_v2(ptr null, i64 8, ptr %list, ptr @shuffle_array, ptr @copy_between_warps)
  call i32 @__kmpc_nvptx_parallel_reduce_nowait_v2(ptr null, i64 8, ptr %list, ptr @shuffle_scalar, ptr @copy_between_warps)
  ret void
}

; CHECK-LABEL: define {{.*}} @shuffle_array(
define void @shuffle_array(ptr %list, i16 %lane, i16 %offset, i16 %algorithm) {
  %remote_list = alloca [1 x ptr]
  %remote_descriptor = alloca { ptr, i64, i32, i8, i8, i8, i8, [1 x [3 x i64]] }
  %remote_array = alloca [3 x i16]
  %descriptor = load ptr, ptr %list

; The bounds and the strides come from the thread's own descriptor.
; CHECK: call void @llvm.memcpy{{.*}}(ptr align 8 %remote_descriptor, ptr align 8 %{{.*}}, i64 48,
; CHECK-NEXT: store ptr %remote_array, ptr %remote_descriptor
  %entry = getelementptr [1 x ptr], ptr %remote_list, i64 0, i64 0
  %base = getelementptr { ptr, i64, i32, i8, i8, i8, i8, [1 x [3 x i64]] }, ptr %remote_descriptor, i32 0, i32 0
  store ptr %remote_array, ptr %base
  store ptr %remote_descriptor, ptr %entry

; The value is copied, and not its address in this stack frame.
; CHECK: call void @llvm.memcpy{{.*}}, ptr align 2 %source, i64 6,
; CHECK-NEXT: ret void
  %source_descriptor = load ptr, ptr %entry
  %source = load ptr, ptr %source_descriptor
  store ptr %source, ptr %descriptor
  ret void
}

define void @shuffle_scalar(ptr %list, i16 %lane, i16 %offset, i16 %algorithm) {
  ret void
}

define void @copy_between_warps(ptr %list, i32 %warp_count) {
  ret void
}

; LowerReductions finds the array behind its descriptor.
; CHECK: attributes [[LAYOUT]] = { nomerge "ompdevice-reduction-layout"="*6:2" }
