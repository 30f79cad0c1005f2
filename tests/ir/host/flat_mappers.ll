; A construct does not use flang's mapper for a type without pointer or allocatable components.

; RUN: print_flang_module host | run_unit_stage | check_output
; RUN: check_diagnostics REMARK
; RUN: print_flang_module host | without_pass remove-flat-mappers run_unit_stage | check_output OFF

; REMARK-COUNT-2: has no pointer or allocatable component, so it is mapped whole
; OFF-NOT: store ptr null

; CHECK-LABEL: @list_mappers
; CHECK-NEXT: store ptr null
; CHECK-NEXT: store ptr null
; CHECK-NEXT: store ptr @.omp_mapper.declared_
; CHECK-NEXT: store ptr @.omp_mapper.allocatable_
; CHECK-NEXT: store ptr @.omp_mapper.nested_allocatable_
define void @list_mappers(ptr %list) {
  store ptr @.omp_mapper.flat_omp_default_mapper, ptr %list
  store ptr @.omp_mapper.nested_flat_omp_default_mapper, ptr %list
  store ptr @.omp_mapper.declared_omp_default_mapper, ptr %list
  store ptr @.omp_mapper.allocatable_omp_default_mapper, ptr %list
  store ptr @.omp_mapper.nested_allocatable_omp_default_mapper, ptr %list
  ret void
}

define internal void @.omp_mapper.flat_omp_default_mapper(ptr %handle, ptr %element) {
  %count = call i64 @__tgt_mapper_num_components(ptr %handle)
  %type0 = add nuw i64 u0x0000000000000020, %count
  call void @__tgt_push_mapper_component(ptr %handle, ptr %element, i64 %type0)
  %type1 = add nuw i64 u0x0001000000000203, %count
  call void @__tgt_push_mapper_component(ptr %handle, ptr %element, i64 %type1)
  ret void
}

define internal void @.omp_mapper.nested_flat_omp_default_mapper(ptr %handle, ptr %element) {
  %count = call i64 @__tgt_mapper_num_components(ptr %handle)
  %type0 = add nuw i64 u0x0001000000000203, %count
  call void @__tgt_push_mapper_component(ptr %handle, ptr %element, i64 %type0)
  call void @.omp_mapper.flat_omp_default_mapper(ptr %handle, ptr %element)
  ret void
}

define internal void @.omp_mapper.declared_omp_default_mapper(ptr %handle, ptr %element) {
  %count = call i64 @__tgt_mapper_num_components(ptr %handle)
  %type0 = add nuw i64 u0x0001000000000003, %count
  call void @__tgt_push_mapper_component(ptr %handle, ptr %element, i64 %type0)
  ret void
}

define internal void @.omp_mapper.allocatable_omp_default_mapper(ptr %handle, ptr %element) {
  %count = call i64 @__tgt_mapper_num_components(ptr %handle)
  %type0 = add nuw i64 u0x0001000000000203, %count
  call void @__tgt_push_mapper_component(ptr %handle, ptr %element, i64 %type0)
  %type1 = add nuw i64 u0x0001000000000213, %count
  call void @__tgt_push_mapper_component(ptr %handle, ptr %element, i64 %type1)
  load ptr, ptr %element
  ret void
}

define internal void @.omp_mapper.nested_allocatable_omp_default_mapper(ptr %handle, ptr %element) {
  %count = call i64 @__tgt_mapper_num_components(ptr %handle)
  %type0 = add nuw i64 u0x0001000000000203, %count
  call void @__tgt_push_mapper_component(ptr %handle, ptr %element, i64 %type0)
  call void @.omp_mapper.allocatable_omp_default_mapper(ptr %handle, ptr %element)
  ret void
}

declare i64 @__tgt_mapper_num_components(ptr)
declare void @__tgt_push_mapper_component(ptr, ptr, i64)
