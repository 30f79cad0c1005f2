; A result's initial value is passed by value, if every load must see that value.

; RUN: print_module | run_link_stage | check_output
; RUN: check_diagnostics REMARK --implicit-check-not="has its initial"
; RUN: print_module amdgpu | run_link_stage | check_output

@update_kernel_environment = constant %Environment zeroinitializer
@reload_kernel_environment = constant %Environment zeroinitializer
@publish_kernel_environment = constant %Environment zeroinitializer

; REMARK: parameter 1 has its initial 16 bytes passed by value
; CHECK: @update(ptr %0, ptr %1, i64 %[[FIRST:.]], i64 %[[SECOND:.]], i64 %[[HAS_WORDS:.]])
; CHECK: %[[IS_MISSING:.*]] = icmp eq i64 %[[HAS_WORDS]], 0
; CHECK: br i1 %[[IS_MISSING]]
; CHECK-COUNT-2: load i64
; CHECK: select i1 %[[IS_MISSING]], i64 {{%.*}}, i64 %[[FIRST]]
; CHECK: store i64
; CHECK: select i1 %[[IS_MISSING]], i64 {{%.*}}, i64 %[[SECOND]]
define void @update(ptr %launch, ptr %result) "kernel" "ompdevice-copied-parameters" {
  %first = load i64, ptr %result
  store i64 %first, ptr %result
  %address = getelementptr i8, ptr %result, i64 8
  %second = load i64, ptr %address
  store i64 %second, ptr %address
  ret void
}

; CHECK: @reload(ptr %launch, ptr %result)
define void @reload(ptr %launch, ptr %result) "kernel" "ompdevice-copied-parameters" {
  store i8 1, ptr %result
  %value = load i64, ptr %result
  store i64 %value, ptr %result
  ret void
}

; Another thread may load after it has seen the flag.
; CHECK: @publish(ptr %launch, ptr %result, ptr %flag)
define void @publish(ptr %launch, ptr %result, ptr %flag) "kernel" "ompdevice-copied-parameters" {
  %turn = load atomic i32, ptr %flag acquire, align 4
  %value = load i64, ptr %result
  store i64 %value, ptr %result
  store atomic i32 1, ptr %flag release, align 4
  ret void
}
