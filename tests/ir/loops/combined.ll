; MapLoopIterations, on clang's `distribute parallel for`. The variants of the one loop are made by
; substitution. The translation-unit stage only records its choice, and the link applies it.

; RUN: print_module | run_unit_stage | tee merged.ll | check_output MERGED
; RUN: check_diagnostics MERGED-REMARK
; RUN: link_runtime <merged.ll | run_link_stage | check_output LINKED

; MERGED-REMARK: merged `distribute parallel for` into one grid-stride loop
; MERGED: call void @__kmpc_distribute_static_init_4(ptr null, i32 0, i32 91, {{.*}}) [[OUTER:#[0-9]+]]
; MERGED: %next_upper = add i32
; MERGED: call void @__kmpc_for_static_init_4(ptr null, i32 0, i32 33, {{.*}}) [[INNER:#[0-9]+]]
; MERGED: icmp ule i32 %current,
; MERGED: %next = add i32
; MERGED-DAG: attributes [[OUTER]] = { nomerge "ompdevice-schedule"="200" }
; MERGED-DAG: attributes [[INNER]] = { nomerge "ompdevice-schedule"="201" }
; MERGED-DAG: "ompdevice-combined-loop"
; LINKED: call void @__kmpc_distribute_static_init_4{{.*}}(ptr null, i32 0, i32 200,
; LINKED: call void @__kmpc_for_static_init_4{{.*}}(ptr null, i32 0, i32 201,

; `schedule(static)`, whose step is 1, is the same mapping while a chunk is as long as the block.
; RUN: print_module | sed 's/i32 33,/i32 34,/; s/%previous, %step/%previous, 1/' | run_unit_stage | tee blocked.ll | check_output MERGED
; RUN: check_output BLOCKED <blocked.ll
; BLOCKED: [[STRIDE:%[0-9]+]] = load i32, ptr %stride
; BLOCKED-NEXT: %next = add i32 %previous, [[STRIDE]]

; `simd` reads the flag of the last iteration, usually to no effect.
; RUN: print_module | sed 's/; simd//' | run_unit_stage | check_output MERGED

; `schedule(static, 4)` and `lastprivate` keep two loops.
; RUN: print_module | sed 's/i32 1, i32 1)$/i32 1, i32 4)/' | run_unit_stage | check_output ONE-CHUNK
; RUN: check_diagnostics ONE-CHUNK-REMARK
; RUN: print_module | sed 's/; lastprivate//' | run_unit_stage | check_output ONE-CHUNK

; ONE-CHUNK-REMARK: gave each team one chunk of `distribute parallel for`
; ONE-CHUNK: call void @__kmpc_distribute_static_init_4({{.*}}) [[OUTER:#[0-9]+]]
; ONE-CHUNK: call void @__kmpc_for_static_init_4({{.*}}){{$}}
; ONE-CHUNK: %next = add nsw i32
; ONE-CHUNK: attributes [[OUTER]] = { nomerge "ompdevice-schedule"="92" }

; `dist_schedule(static, 128)`, a `num_threads` that varies by team, and the switch change nothing.
; RUN: print_module | sed 's/i32 %block_size)/i32 128)/' | run_unit_stage | check_output UNCHANGED
; RUN: print_module | sed 's/i32 1, i32 -1, i32 -1/i32 1, i32 %team, i32 -1/' | run_unit_stage | check_output UNCHANGED
; RUN: print_module | without_pass map-loop-iterations run_unit_stage | check_output UNCHANGED

; UNCHANGED: %next_upper = add nsw i32
; UNCHANGED-NOT: {{ompdevice-schedule|ompdevice-combined-loop}}

@result = global i32 0
@kernel_environment = constant %Environment { %Configuration { i8 0, i8 1, i8 2, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

define void @kernel() "kernel" {
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  %captures = alloca [2 x i64]
  %thread_kind = call i32 @__kmpc_target_init(ptr @kernel_environment, ptr null)
  %team = call i32 @omp_get_team_num()
  store i32 0, ptr %lower
  store i32 999, ptr %upper
  %block_size = call i32 @__kmpc_get_hardware_num_threads_in_block()
  call void @__kmpc_distribute_static_init_4(ptr null, i32 0, i32 91, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 %block_size)
  br label %chunk

chunk:
  %chunk_lower = load i32, ptr %lower
  %chunk_upper = load i32, ptr %upper
  %first_capture = zext i32 %chunk_lower to i64
  %second_capture = zext i32 %chunk_upper to i64
  %second_entry = getelementptr i64, ptr %captures, i64 1
  store i64 %first_capture, ptr %captures
  store i64 %second_capture, ptr %second_entry
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr %captures, i64 2, i32 0)
  %distance = load i32, ptr %stride
  %next_lower = add nsw i32 %chunk_lower, %distance
  %next_upper = add nsw i32 %chunk_upper, %distance
  store i32 %next_lower, ptr %lower
  store i32 %next_upper, ptr %upper
  %has_chunk = icmp slt i32 %next_lower, 1000
  br i1 %has_chunk, label %chunk, label %exit

exit:
  ; lastprivate %is_last = load i32, ptr %last
  ; lastprivate store volatile i32 %is_last, ptr @result
  ; simd %is_last = load i32, ptr %last
  call void @__kmpc_target_deinit()
  ret void
}

define void @region(ptr %thread, ptr %bound_thread, i64 %chunk_lower, i64 %chunk_upper) {
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  %index = alloca i32
  %narrow_lower = trunc i64 %chunk_lower to i32
  %narrow_upper = trunc i64 %chunk_upper to i32
  store i32 %narrow_lower, ptr %lower
  store i32 %narrow_upper, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 0, i32 33, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  store i32 %first, ptr %index
  br label %header

header:
  %current = load i32, ptr %index
  %wide = sext i32 %current to i64
  %is_in_range = icmp ule i64 %wide, %chunk_upper
  br i1 %is_in_range, label %body, label %exit

body:
  %previous = load i32, ptr %index
  %step = load i32, ptr %stride
  %next = add nsw i32 %previous, %step
  store i32 %next, ptr %index
  br label %header

exit:
  ret void
}

declare i32 @omp_get_team_num()
declare i32 @__kmpc_get_hardware_num_threads_in_block()
declare void @__kmpc_distribute_static_init_4(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32)
declare void @__kmpc_for_static_init_4(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32)
