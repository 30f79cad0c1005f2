; The translation-unit stage marks kernels for the link. It is idempotent, because each of AMD's
; modules passes through the pipeline twice, and it ignores the host's modules.

; RUN: print_module | run_unit_stage | check_output CHECK,CLANG
; RUN: print_flang_module | run_unit_stage | tee once.ll | check_output CHECK,FLANG
; RUN: run_unit_stage <once.ll >twice.ll
; RUN: diff <(opt -S <once.ll | sed 's/ *; preds.*//') <(opt -S <twice.ll | sed 's/ *; preds.*//')
; RUN: print_module | without_pass all run_unit_stage | check_output OFF
; RUN: print_module host | run_unit_stage | check_output OFF

; OFF-NOT: {{ompdevice-unlowered-kernel|ompdevice.prepared|nomerge}}

@kernel_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

; CHECK: define {{.*}}void @kernel() [[KERNEL:#[0-9]+]]
; CHECK: call void @__kmpc_parallel_60({{.*}}) [[FORK:#[0-9]+]]
define void @kernel() "kernel" {
  %thread_kind = call i32 @__kmpc_target_init(ptr @kernel_environment, ptr null)
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr null, i64 0, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

; A second run of flang's workaround would put a second loop around this construct.
define void @region(ptr %thread, ptr %bound_thread) {
  %context = load i32, ptr %thread
  call void @__kmpc_critical(ptr null, i32 %context, ptr null)
  call void @__kmpc_end_critical(ptr null, i32 %context, ptr null)
  ret void
}

declare void @__kmpc_critical(ptr, i32, ptr)
declare void @__kmpc_end_critical(ptr, i32, ptr)

; Without LTO, clang has linked the runtime in. It must not be inlined before the lowering.
; CHECK: declare i32 @omp_get_team_num()
define i32 @omp_get_team_num() "ompdevice-runtime" {
  ret i32 0
}

define i32 @get_team_index() {
  %index = call i32 @omp_get_team_num()
  ret i32 %index
}

; CLANG: attributes [[KERNEL]] = { "kernel" {{.*}}"ompdevice-unlowered-kernel"="clang" }
; FLANG: attributes [[KERNEL]] = { convergent "kernel" {{.*}}"ompdevice-unlowered-kernel"="flang" }
; CHECK: attributes [[FORK]] = { nomerge }
