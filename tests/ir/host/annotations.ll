; A translation unit records which objects a kernel only copies, before it has any effect, and which
; descriptors are components.

; RUN: print_flang_module | run_unit_stage | check_output
; RUN: print_flang_module | without_pass lower-kernel-arguments run_unit_stage | check_output OFF

; OFF-NOT: ompdevice-copied-parameters
; OFF-NOT: component descriptor member

%derived = type { { ptr, i64 } }

; CHECK: void @copies({{.*}} #[[ATTRIBUTES:[0-9]+]]
define void @copies(ptr %launch, ptr dereferenceable(8) %direct, ptr dereferenceable(8) %in_callee, ptr dereferenceable(8) %also_read, ptr dereferenceable(8) %after_effect, ptr %pointer) "kernel" {
entry:
  %copy = alloca i64
  %variable = alloca ptr
  store ptr %in_callee, ptr %variable
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %direct, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %also_read, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %pointer, i64 8, i1 false)
  %reloaded = load ptr, ptr %variable
  call void @body(ptr %reloaded)
  br label %next
next:
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %after_effect, i64 8, i1 false)
  %value = load i64, ptr %also_read
  ret void
}

define internal void @body(ptr %object) {
  %copy = alloca i64
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %object, i64 8, i1 false)
  ret void
}

; CHECK: load ptr, ptr %field, {{.*}} !tbaa ![[PLAIN:[0-9]+]]
; CHECK: load ptr, ptr %component, {{.*}} !tbaa ![[COMPONENT:[0-9]+]]
define void @read_descriptors(ptr %descriptor, ptr %variable) {
  %field = getelementptr { ptr, i64 }, ptr %descriptor, i32 0, i32 0
  load ptr, ptr %field, !tbaa !0
  %component = getelementptr %derived, ptr %variable, i32 0, i32 0
  load ptr, ptr %component, !tbaa !0
  ret void
}

; CHECK: attributes #[[ATTRIBUTES]] = {{.*}} "ompdevice-copied-parameters"="1,2"
; CHECK: ![[PLAIN]] = !{![[PARENT:[0-9]+]],
; CHECK: ![[COMPONENT]] = !{![[CHILD:[0-9]+]],
; CHECK: ![[CHILD]] = !{!"component descriptor member", ![[PARENT]], i64 0}
!0 = !{!1, !1, i64 0}
!1 = !{!"descriptor member", !2, i64 0}
!2 = !{!"root"}
