; SizeStacks puts a variable of run-time size on the stack if it fits, and otherwise on the heap.

; RUN: lower_module | check_output
; RUN: check_diagnostics REMARK
; RUN: without_pass size-stacks lower_module | check_output OFF

; REMARK: a variable of run-time size is on the stack if it fits, and otherwise on the heap
; OFF-NOT: __ompdevice_stack_guard
; OFF: alloca double, i64 %count

; CHECK: @__ompdevice_stack_guard = weak protected addrspace(1) global

declare void @use(ptr) nocallback
@llvm.used = appending global [5 x ptr] [ptr @kernel, ptr @scoped, ptr @fixed, ptr @__ompdevice_allocate_local, ptr @__ompdevice_release_locals], section "llvm.metadata"
declare ptr @__ompdevice_allocate_local(i64, i64, ptr)
declare void @__ompdevice_release_locals(ptr, ptr)

define ptx_kernel void @kernel() #0 {
  call void @scoped(i64 1)
  ret void
}

; The block is freed with the stack: at the restore, and at the return.
; CHECK-LABEL: define {{.*}} @scoped(
; CHECK: [[SIZE:%.*]] = mul i64 %count, 8
; CHECK: [[FITS:%.*]] = icmp ule i64
; CHECK: [[COUNT:%.*]] = select i1 [[FITS]], i64 %count, i64 0
; CHECK: %array = alloca double, i64 [[COUNT]]
; CHECK: [[ADDRESS:%.*]] = phi ptr [ %array, {{.*}} ], [ [[BLOCK:%.*]], {{.*}} ]
; CHECK: call void @use(ptr [[ADDRESS]])
; CHECK: call void @__ompdevice_release_locals
; CHECK: call void @llvm.stackrestore
; CHECK: call void @__ompdevice_release_locals(ptr {{.*}}, ptr null)
; CHECK: ret void
; CHECK: [[BLOCK]] = call ptr @__ompdevice_allocate_local(i64 [[SIZE]], i64 8,
define void @scoped(i64 %count) {
  %saved = call ptr @llvm.stacksave.p0()
  %array = alloca double, i64 %count, align 8
  call void @use(ptr %array)
  call void @llvm.stackrestore.p0(ptr %saved)
  ret void
}

; A variable of constant size moves to the frame, unless its copies in a loop are live together.
; CHECK-LABEL: define {{.*}} @fixed(
; CHECK-COUNT-2: = alloca i64, align 8
; CHECK: releasing:
; CHECK: accumulating:
; CHECK: %accumulated = alloca i64, i32 %
; CHECK: call ptr @__ompdevice_allocate_local(i64 8,
; CHECK-NOT: call ptr @__ompdevice_allocate_local
; CHECK: {{^}}}
define void @fixed(i1 %repeats) {
  br label %releasing
releasing:
  %saved = call ptr @llvm.stacksave.p0()
  %released = alloca i64
  call void @use(ptr %released)
  call void @llvm.stackrestore.p0(ptr %saved)
  br i1 %repeats, label %releasing, label %accumulating
accumulating:
  %accumulated = alloca i64
  call void @use(ptr %accumulated)
  br i1 %repeats, label %accumulating, label %end
end:
  %once = alloca i64
  call void @use(ptr %once)
  ret void
}
