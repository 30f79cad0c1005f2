; flang's one structure of addresses becomes one capture for each address.

; RUN: print_flang_module amdgpu | run_unit_stage | check_output
; RUN: check_diagnostics REMARK --implicit-check-not=remark:
; RUN: print_flang_module amdgpu | without_pass workarounds run_unit_stage | check_output OFF

; REMARK: remark: {{.*}} passed the region's 2 variables as captures
; OFF-NOT: unpacked

; flang passes a value that the region reads by the private address of a `.reloaded` variable.
; CHECK-LABEL: @pass_addresses(
; CHECK: store ptr %array,
; CHECK: addrspacecast ptr addrspace(5) %.reloaded to ptr
; CHECK: call void @__kmpc_parallel_60({{.*}}, ptr @region.unpacked, ptr null, ptr %{{.*}}, i64 2,
define void @pass_addresses(ptr %array, i64 %extent) {
  %.reloaded = alloca i64, addrspace(5)
  %structure = alloca { ptr, ptr addrspace(5) }, addrspace(5)
  %private_captures = alloca [1 x ptr], addrspace(5)
  %captures = addrspacecast ptr addrspace(5) %private_captures to ptr
  %structure_address = addrspacecast ptr addrspace(5) %structure to ptr
  store i64 %extent, ptr addrspace(5) %.reloaded
  %first_field = getelementptr { ptr, ptr addrspace(5) }, ptr addrspace(5) %structure, i32 0, i32 0
  store ptr %array, ptr addrspace(5) %first_field
  %second_field = getelementptr { ptr, ptr addrspace(5) }, ptr addrspace(5) %structure, i32 0, i32 1
  store ptr addrspace(5) %.reloaded, ptr addrspace(5) %second_field
  store ptr %structure_address, ptr %captures
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr %captures, i64 1, i32 0)
  ret void
}

; A field that is no address cannot be a capture.
; CHECK-LABEL: @pass_value(
; CHECK: call void @__kmpc_parallel_60({{.*}}, ptr @region, ptr null, ptr %captures, i64 1,
define void @pass_value(ptr %captures) {
  %structure = alloca { i32 }, addrspace(5)
  %structure_address = addrspacecast ptr addrspace(5) %structure to ptr
  %field = getelementptr { i32 }, ptr addrspace(5) %structure, i32 0, i32 0
  store i32 1, ptr addrspace(5) %field
  store ptr %structure_address, ptr %captures
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr %captures, i64 1, i32 0)
  ret void
}

; Each thread copies the value to its own stack.
; CHECK-LABEL: define internal void @region.unpacked(ptr %0, ptr %1, ptr %2, ptr %3)
; CHECK: store ptr %2,
; CHECK: [[EXTENT:%.*]] = load i64, ptr %3
; CHECK-NEXT: store i64 [[EXTENT]], ptr addrspace(5) [[COPY:%[0-9]+]]
; CHECK: store ptr addrspace(5) [[COPY]],
; CHECK: call void @use_structure(
define void @region(ptr %thread, ptr %bound_thread, ptr %structure) {
  call void @use_structure(ptr %structure)
  ret void
}

declare void @use_structure(ptr)
