; LowerReductions reads a reduction's layout from its shuffle callback. At the link it replaces the
; inter-warp callback, and lets the whole team reduce across teams.

; RUN: print_module | run_unit_stage | tee unit.ll | check_output UNIT
; RUN: link_runtime <unit.ll | run_link_stage | check_output LINK
; RUN: check_diagnostics REMARK
; RUN: print_module | without_pass lower-reductions run_unit_stage | link_runtime | without_pass lower-reductions run_link_stage | check_output OFF

; REMARK: warps exchange the reduction's 16 bytes through shared memory
; OFF-NOT: {{@gather_warp_partials|@warp_partials}}

; One record for each of at most 32 warps.
; LINK: @warp_partials = {{.*}} addrspace(3) global [512 x i8]

@kernel_environment = constant %Environment { %Configuration { i8 0, i8 1, i8 2, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

; LINK-LABEL: define void @kernel(
; LINK: call void @reduce_across_teams.context(
; OFF-LABEL: define void @kernel(
; OFF: call i32 @__kmpc_nvptx_teams_reduce_nowait_v2{{.*}} ptr @copy_between_warps
define void @kernel(ptr %list, ptr %buffer) "kernel" {
  %thread_kind = call i32 @__kmpc_target_init(ptr @kernel_environment, ptr null)
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  call i32 @__kmpc_nvptx_teams_reduce_nowait_v2(ptr null, ptr %buffer, i32 1024, i64 16, ptr %list, ptr @shuffle, ptr @copy_between_warps, ptr null, ptr null, ptr null, ptr null)
  call void @__kmpc_target_deinit()
  ret void
}

define void @region(ptr %thread, ptr %bound_thread) {
  ret void
}

; The second reduction's callback does not show its layout.
; UNIT-LABEL: define void @reduce(
; UNIT-NEXT: ptr @shuffle, ptr @copy_between_warps) [[LAYOUT:#[0-9]+]]
; UNIT-NEXT: ptr @shuffle_opaquely, ptr @copy_between_warps) [[NO_LAYOUT:#[0-9]+]]
; UNIT-DAG: attributes [[LAYOUT]] = { nomerge "ompdevice-reduction-layout"="2:2,8:8" }
; UNIT-DAG: attributes [[NO_LAYOUT]] = { nomerge }
; LINK-LABEL: define void @reduce(
; LINK-NEXT: ptr @shuffle, ptr @gather_warp_partials)
; LINK-NEXT: ptr @shuffle_opaquely, ptr @copy_between_warps)
define void @reduce(ptr %list) {
  call i32 @__kmpc_nvptx_parallel_reduce_nowait_v2(ptr null, i64 16, ptr %list, ptr @shuffle, ptr @copy_between_warps)
  call i32 @__kmpc_nvptx_parallel_reduce_nowait_v2(ptr null, i64 16, ptr %list, ptr @shuffle_opaquely, ptr @copy_between_warps)
  ret void
}

define void @shuffle(ptr %list, i16 %lane, i16 %offset, i16 %algorithm) {
  %remote_list = alloca [2 x ptr]
  %remote_short = alloca i16
  %remote_double = alloca double
  %first_entry = getelementptr [2 x ptr], ptr %remote_list, i64 0, i64 0
  store ptr %remote_short, ptr %first_entry
  %second_entry = getelementptr [2 x ptr], ptr %remote_list, i64 0, i64 1
  store ptr %remote_double, ptr %second_entry
  ret void
}

define void @shuffle_opaquely(ptr %list, i16 %lane, i16 %offset, i16 %algorithm) {
  ret void
}

define void @copy_between_warps(ptr %list, i32 %warp_count) {
  ret void
}

; LINK-LABEL: define internal void @gather_warp_partials(
; LINK: call void @__ompdevice_gather_warp_partials({{.*}}, i64 16, {{.*}} @warp_partials
; LINK-LABEL: define internal void @reduce_across_teams.context(
; LINK: call i32 @__ompdevice_reduce_team_totals
