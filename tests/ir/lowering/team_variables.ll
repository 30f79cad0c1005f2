; Each variable of a kernel's serial code is replicated, in shared memory, or on the heap.

; RUN: lower_module | check_output
; RUN: check_diagnostics REMARK
; RUN: without_pass deglobalize lower_module | check_output OFF
; RUN: without_pass lower-parallel-regions lower_module | check_output STATE-MACHINE

; OFF-NOT: @team_variable

@read_in_region_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@write_in_region_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }
@exceed_budget_environment = constant %Environment { %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 1, i32 1, i32 0, i32 0 }, ptr null, ptr null }

; Each thread has its own copy of a small variable that regions only read.
; CHECK-LABEL: define void @read_in_region(
; CHECK: [[COPY:%.*]] = alloca [4 x i8], align 16
; CHECK-NOT: {{barrier|br i1}}
; CHECK: store i32 7, ptr [[COPY]]
; CHECK-NOT: barrier
; CHECK: call void @read_capture({{.*}}, ptr [[COPY]])
; STATE-MACHINE-LABEL: define void @read_in_region(
; STATE-MACHINE: store i32 7, {{.*}} @team_variable
define void @read_in_region() #0 {
  %captures = alloca ptr
  %thread_kind = call i32 @__kmpc_target_init(ptr @read_in_region_environment, ptr null)
  %variable = call ptr @__kmpc_alloc_shared(i64 4)
  store i32 7, ptr %variable
  store ptr %variable, ptr %captures
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @read_capture, ptr @wrapper, ptr %captures, i64 1, i32 0)
  call void @__kmpc_free_shared(ptr %variable, i64 4)
  call void @__kmpc_target_deinit()
  ret void
}

; REMARK-DAG: moved a variable of 12 bytes to shared memory
; CHECK-LABEL: define void @write_in_region(
; CHECK: call void @write_capture({{.*}} @team_variable
; OFF-LABEL: define void @write_in_region(
; OFF: @__ompdevice_reallocate_team_variable{{.*}}, i64 12)
; OFF-NOT: @team_variable
define void @write_in_region() #0 {
  %captures = alloca ptr
  %thread_kind = call i32 @__kmpc_target_init(ptr @write_in_region_environment, ptr null)
  %variable = call ptr @__kmpc_alloc_shared(i64 12)
  store ptr %variable, ptr %captures
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @write_capture, ptr @wrapper, ptr %captures, i64 1, i32 0)
  call void @__kmpc_free_shared(ptr %variable, i64 12)
  call void @__kmpc_target_deinit()
  ret void
}

; flang's variables are on the stack.
; REMARK-DAG: a variable that parallel regions share is on the heap
; CHECK-LABEL: define void @exceed_budget(
; CHECK: @__ompdevice_reallocate_team_variable{{.*}}, i64 100000)
; CHECK: call void @write_capture(
; CHECK: @__ompdevice_reallocate_team_variable{{.*}}, i64 0)
; CHECK: call void @__ompdevice_synchronize_members
define void @exceed_budget() #1 {
  %captures = alloca ptr
  %variable = alloca [100000 x i8]
  %thread_kind = call i32 @__kmpc_target_init(ptr @exceed_budget_environment, ptr null)
  store ptr %variable, ptr %captures
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @write_capture, ptr null, ptr %captures, i64 1, i32 0)
  call void @__kmpc_target_deinit()
  ret void
}

define void @read_capture(ptr %thread, ptr %bound_thread, ptr %variable) noinline {
  %value = load i32, ptr %variable
  ret void
}

define void @write_capture(ptr %thread, ptr %bound_thread, ptr %variable) noinline {
  store i32 1, ptr %variable
  ret void
}

define void @wrapper(i16 %level, i32 %thread) {
  ret void
}
