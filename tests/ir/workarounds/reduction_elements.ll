; A reduction's callbacks access an array with no more than its own alignment, and within its size.

; RUN: print_module | run_unit_stage | check_output
; RUN: print_flang_module | run_unit_stage | check_output
; RUN: print_module | without_pass workarounds run_unit_stage | check_output OFF

define void @reduce(ptr %list) {
  call i32 @__kmpc_nvptx_parallel_reduce_nowait_v2(ptr null, i64 6, ptr %list, ptr @shuffle_array, ptr @copy_between_warps)
  call i32 @__kmpc_nvptx_parallel_reduce_nowait_v2(ptr null, i64 8, ptr %list, ptr @shuffle_scalar, ptr @copy_between_warps)
  ret void
}

; CHECK-LABEL: define {{.*}} @shuffle_array(
; CHECK: %head = load i32, ptr %array, align 2
; CHECK: [[NARROW:%.*]] = trunc i32 %remote_tail to i16
; CHECK-NEXT: store i16 [[NARROW]], ptr %remote_tail_address, align 2
; OFF: %head = load i32, ptr %array, align 4
; OFF: store i32 %remote_tail,
define void @shuffle_array(ptr %list, i16 %lane, i16 %offset, i16 %algorithm) {
  %remote_array = alloca [3 x i16]
  %array = load ptr, ptr %list
  %head = load i32, ptr %array, align 4
  %tail_address = getelementptr i32, ptr %array, i64 1
  %remote_tail_address = getelementptr i32, ptr %remote_array, i64 1
  %tail = load i16, ptr %tail_address
  %wide_tail = sext i16 %tail to i32
  %remote_tail = call i32 @__kmpc_shuffle_int32(i32 %wide_tail, i16 %offset, i16 32)
  store i32 %remote_tail, ptr %remote_tail_address
  ret void
}

; CHECK-LABEL: define {{.*}} @shuffle_scalar(
; CHECK: %value = load i64, ptr %variable, align 8
define void @shuffle_scalar(ptr %list, i16 %lane, i16 %offset, i16 %algorithm) {
  %remote_list = alloca [1 x ptr]
  %remote_value = alloca i64
  %variable = load ptr, ptr %list
  %value = load i64, ptr %variable, align 8
  ret void
}

define void @copy_between_warps(ptr %list, i32 %warp_count) {
  ret void
}

declare i32 @__kmpc_shuffle_int32(i32, i16, i16)
