; KernelInfoAnalysis, as the remarks show it: each kernel gets the features that it can reach.

; RUN: lower_module >/dev/null
; RUN: check_diagnostics

@plain_environment = constant %Environment { %Configuration { i8 0, i8 1, i8 2, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@queries_level_environment = constant %Environment { %Configuration { i8 0, i8 1, i8 2, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@sets_icv_environment = constant %Environment { %Configuration { i8 0, i8 1, i8 2, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@calls_unknown_environment = constant %Environment { %Configuration { i8 0, i8 1, i8 2, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@calls_pointer_environment = constant %Environment { %Configuration { i8 0, i8 1, i8 2, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@recurses_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

; CHECK-DAG: specialized plain for no runtime state
define void @plain() #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @plain_environment, ptr null)
  call void @free(ptr null)
  call void @__kmpc_target_deinit()
  ret void
}

; Through a region and a function.
; CHECK-DAG: specialized queries_level for level_queries{{$}}
define void @queries_level() #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @queries_level_environment, ptr null)
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @level_region, ptr null, ptr null, i64 0, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

define void @level_region(ptr %thread, ptr %bound_thread) {
  call void @query_level()
  ret void
}

define void @query_level() {
  %level = call i32 @omp_get_level()
  ret void
}

; CHECK-DAG: specialized sets_icv for icv_setters, inherited_icvs{{$}}
define void @sets_icv() #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @sets_icv_environment, ptr null)
  call void @omp_set_num_threads(i32 2)
  call void @__kmpc_target_deinit()
  ret void
}

; CHECK-DAG: specialized calls_unknown for {{.*}}state_in_memory
; CHECK-DAG: or another module, so such a region has one thread
define void @calls_unknown() #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @calls_unknown_environment, ptr null)
  call void @unknown_function()
  call void @__kmpc_target_deinit()
  ret void
}

@function_table = global ptr @query_level

; CHECK-DAG: specialized calls_pointer for {{.*}}level_queries{{.*}}state_in_memory
define void @calls_pointer(ptr %function) #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @calls_pointer_environment, ptr null)
  call void %function()
  call void @__kmpc_target_deinit()
  ret void
}

; CHECK-DAG: or another module, so the kernel keeps its state machine
define void @recurses(i1 %condition) #0 {
  %thread_kind = call i32 @__kmpc_target_init(ptr @recurses_environment, ptr null)
  call void @fork_recursively(i1 %condition)
  call void @__kmpc_target_deinit()
  ret void
}

define void @fork_recursively(i1 %condition) {
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @level_region, ptr null, ptr null, i64 0, i32 0)
  br i1 %condition, label %recurse, label %exit

recurse:
  call void @fork_recursively(i1 false)
  br label %exit

exit:
  ret void
}

declare void @free(ptr)
declare void @omp_set_num_threads(i32)
declare void @unknown_function()
