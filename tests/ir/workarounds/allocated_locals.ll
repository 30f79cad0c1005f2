; A local with an allocator moves to the stack. A team's local and a static variable do not.

; RUN: print_module | run_unit_stage | check_output
; RUN: print_module | without_pass workarounds run_unit_stage | check_output OFF

@default_local = internal global i32 poison, align 4
@constant_local = internal addrspace(4) global i64 poison, align 8
@team_local = internal addrspace(3) global i32 poison, align 4
@static_variable = internal global i32 undef, align 4

; CHECK-LABEL: @write_locals(
; CHECK-DAG: [[DEFAULT:%.*]] = alloca [4 x i8]
; CHECK-DAG: [[CONSTANT:%.*]] = alloca [8 x i8]
; CHECK: store i32 1, ptr [[DEFAULT]]
; CHECK: store i64 2, ptr [[CONSTANT]]
; CHECK: @team_local
; CHECK: store i32 4, ptr @static_variable
; OFF: store i32 1, ptr @default_local
define void @write_locals() {
  store i32 1, ptr @default_local
  store i64 2, ptr addrspacecast (ptr addrspace(4) @constant_local to ptr)
  store i32 3, ptr addrspacecast (ptr addrspace(3) @team_local to ptr)
  store i32 4, ptr @static_variable
  ret void
}
