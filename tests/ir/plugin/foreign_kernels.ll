; A kernel that was compiled without the plugin has been through OpenMPOpt. The link leaves it
; unchanged, whether or not it lowers other kernels.

; RUN: lower_module | check_output CHECK,MIXED
; RUN: check_diagnostics REMARK --implicit-check-not=foreign
; RUN: print_module | sed 's/ #0 {/ "kernel" {/' | link_runtime | run_link_stage | check_output CHECK,ALONE

; REMARK: specialized prepared for

; CHECK: @foreign_environment = {{.*}} { i8 1, i8 1, i8 1,
@foreign_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@prepared_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

; CHECK-LABEL: define void @foreign(
; CHECK-NEXT: call i32 @__kmpc_target_init(
; CHECK-NEXT: call void @__kmpc_parallel_60(
; CHECK-NEXT: call void @__kmpc_target_deinit(
define void @foreign() "kernel" {
  %thread_kind = call i32 @__kmpc_target_init(ptr @foreign_environment, ptr null)
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

; CHECK-LABEL: define void @prepared(
; MIXED: call {{.*}} @__ompdevice_begin_team_region
; ALONE: call void @__kmpc_parallel_60(
define void @prepared() #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @prepared_environment, ptr null)
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

define void @region(ptr %thread, ptr %bound_thread) {
  ret void
}
