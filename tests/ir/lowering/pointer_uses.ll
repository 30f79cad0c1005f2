; PointerUseAnalysis, as Deglobalize sees it: a variable stays globalized if its address may reach
; another thread.

; RUN: print_module | run_unit_stage | check_output

@published = global ptr null

; Unoptimized code stores each parameter in a local variable.
; CHECK-LABEL: @pass_to_unoptimized_callee(
; CHECK-NOT: @__kmpc_alloc_shared
define void @pass_to_unoptimized_callee() {
  %variable = call ptr @__kmpc_alloc_shared(i64 4)
  call void @write_through_local(ptr %variable)
  call void @__kmpc_free_shared(ptr %variable, i64 4)
  ret void
}

; The callee publishes another field of the closure.
; CHECK-LABEL: @store_in_private_field(
; CHECK-NOT: @__kmpc_alloc_shared
define void @store_in_private_field() {
  %closure = alloca [2 x ptr]
  %variable = call ptr @__kmpc_alloc_shared(i64 4)
  %second_field = getelementptr ptr, ptr %closure, i64 1
  store ptr %variable, ptr %second_field
  call void @publish_first_field(ptr %closure)
  call void @__kmpc_free_shared(ptr %variable, i64 4)
  ret void
}

; CHECK-LABEL: @store_in_published_field(
; CHECK: @__kmpc_alloc_shared
define void @store_in_published_field() {
  %closure = alloca [2 x ptr]
  %copy = alloca [2 x ptr]
  %variable = call ptr @__kmpc_alloc_shared(i64 4)
  store ptr %variable, ptr %closure
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %closure, i64 16, i1 false)
  call void @publish_first_field(ptr %copy)
  call void @__kmpc_free_shared(ptr %variable, i64 4)
  ret void
}

; CHECK-LABEL: @publish_returned_address(
; CHECK: @__kmpc_alloc_shared
define void @publish_returned_address() {
  %variable = call ptr @__kmpc_alloc_shared(i64 4)
  %alias = call ptr @return_argument(ptr %variable)
  store ptr %alias, ptr @published
  call void @__kmpc_free_shared(ptr %variable, i64 4)
  ret void
}

; CHECK-LABEL: @share_with_region(
; CHECK: @__kmpc_alloc_shared
define void @share_with_region(ptr %region) {
  %captures = alloca ptr
  %variable = call ptr @__kmpc_alloc_shared(i64 4)
  store ptr %variable, ptr %captures
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr %region, ptr null, ptr %captures, i64 1, i32 0)
  call void @__kmpc_free_shared(ptr %variable, i64 4)
  ret void
}

; Atomic operations do not work on a thread's stack.
; CHECK-LABEL: @update_atomically(
; CHECK: @__kmpc_alloc_shared
define void @update_atomically() {
  %variable = call ptr @__kmpc_alloc_shared(i64 4)
  atomicrmw add ptr %variable, i32 1 monotonic
  call void @__kmpc_free_shared(ptr %variable, i64 4)
  ret void
}

; The link may choose another definition.
; CHECK-LABEL: @pass_to_weak_callee(
; CHECK: @__kmpc_alloc_shared
define void @pass_to_weak_callee() {
  %variable = call ptr @__kmpc_alloc_shared(i64 4)
  call void @ignore_argument(ptr %variable)
  call void @__kmpc_free_shared(ptr %variable, i64 4)
  ret void
}

; CHECK-LABEL: define void @write_through_local(
define void @write_through_local(ptr %parameter) {
  %local = alloca ptr
  store ptr %parameter, ptr %local
  %address = load ptr, ptr %local
  store i32 1, ptr %address
  ret void
}

define void @publish_first_field(ptr %closure) {
  %address = load ptr, ptr %closure
  store ptr %address, ptr @published
  ret void
}

define ptr @return_argument(ptr %address) {
  ret ptr %address
}

define weak void @ignore_argument(ptr %address) {
  ret void
}
