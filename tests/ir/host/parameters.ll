; The link describes each kernel's parameters, and passes descriptors and copied objects by value.

; RUN: print_module | run_link_stage | check_output
; RUN: check_diagnostics REMARK
; RUN: print_module amdgpu | run_link_stage | check_output
; RUN: print_module | without_pass lower-kernel-arguments run_link_stage | check_output OFF

; OFF-NOT: ompdevice_parameters

@classify_kernel_environment = constant %Environment { %Configuration { i8 0, i8 0, i8 2, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0 }, ptr null, ptr null }
@by_value_kernel_environment = constant %Environment zeroinitializer
@no_loop_kernel_environment = constant %Environment { %Configuration { i8 0, i8 0, i8 6, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0 }, ptr null, ptr null }
@foreign_kernel_environment = constant %Environment zeroinitializer

; After the version, each parameter has its access (1 is read-only, 2 a result, 3 an output)
; and a mask of 8 bytes.
; CHECK: @classify_ompdevice_parameters = weak_odr protected {{.*}} c"\01
; CHECK-SAME: {{^\\01(\\00){8}\\02(\\00){8}(\\00){27}\\03(\\00){8}"}}
; CHECK: @__ompdevice_image_marker =
; CHECK: @by_value_ompdevice_parameters = {{.*}} c"\01
; CHECK-SAME: {{^\\01\\11(\\00){7}\\01\\02(\\00){7}(\\01(\\00){8}){3}"}}
; CHECK: @no_loop_ompdevice_parameters = {{.*}} c"\01{{(\\00){9}"}}
; CHECK-NOT: @foreign_ompdevice_parameters

; REMARK: parameter 2 is a result, which a launch can keep in host memory
define void @classify(ptr %launch, ptr %read, ptr %result, ptr %flag, ptr %atomic, ptr %escapes, ptr %output) "kernel" "ompdevice-copied-parameters" {
entry:
  br label %loop
loop:
  %done = load i1, ptr %read
  store i8 1, ptr %flag
  br i1 %done, label %exit, label %loop
exit:
  %old = load i64, ptr %result
  store i64 %old, ptr %result
  store i64 1, ptr %output
  atomicrmw add ptr %atomic, i32 1 monotonic
  call void @use(ptr %escapes)
  ret void
}

; REMARK: parameter 1 is passed by value, in 16 bytes
; REMARK: parameter 2 is passed by value, in 8 bytes
; CHECK: @by_value(ptr %0, ptr %[[DESCRIPTOR:.]], ptr %2, ptr %3, ptr %4, ptr %5, ptr %[[DATA:.]], i64 %[[EXTENT:.]], i64 %[[WORD:.]])
; CHECK: lshr i64 %[[WORD]], 32
; CHECK: icmp eq ptr %[[DESCRIPTOR]], null
; CHECK: load i64, ptr %3
; CHECK: load i64, ptr %element
; CHECK: load i64, ptr %5
; CHECK: call void (...) @use(i1 %is_absent, ptr %[[DATA]], i64 %[[EXTENT]], i32
define void @by_value(ptr %launch, ptr %descriptor, ptr %copied, ptr %plain, ptr %indexed, ptr %derived) "kernel" "ompdevice-copied-parameters"="2,4" {
  %is_absent = icmp eq ptr %descriptor, null
  %data = load ptr, ptr %descriptor, !tbaa !0
  %extent_address = getelementptr i8, ptr %descriptor, i64 32
  %extent = load i64, ptr %extent_address, !tbaa !0
  %field_address = getelementptr i8, ptr %copied, i64 12
  %field = load i32, ptr %field_address
  %index = load i64, ptr %plain
  %element = getelementptr i64, ptr %indexed, i64 %index
  %value = load i64, ptr %element
  %component = load i64, ptr %derived, !tbaa !3
  call void (...) @use(i1 %is_absent, ptr %data, i64 %extent, i32 %field, i64 %value, i64 %component)
  ret void
}

define void @no_loop(ptr %launch, ptr %flag) "kernel" "ompdevice-copied-parameters" {
  store i8 1, ptr %flag
  ret void
}

define void @foreign(ptr %launch, ptr %read) "kernel" {
  ret void
}

declare void @use(...)

!0 = !{!1, !1, i64 0}
!1 = !{!"descriptor member", !2, i64 0}
!2 = !{!"root"}
!3 = !{!4, !4, i64 0}
!4 = !{!"component descriptor member", !1, i64 0}
