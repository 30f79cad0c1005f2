/* A strided section gets its first element as its base, its number of dimensions as its size, and offsets of zero.
; RUN: clang -fopenmp --offload-arch=gfx90a -nogpulib -nogpuinc --offload-host-only -fno-discard-value-names -S -emit-llvm "$TEST_FILE" -o unit.ll
; RUN: run_unit_stage <unit.ll | check_output; check_diagnostics REMARK
; RUN: without_pass workarounds run_unit_stage <unit.ll | check_output OFF
*/
// REMARK-COUNT-2: corrected the description of a strided section
// REMARK-NOT: remark

// CHECK-LABEL: @update_now(
// CHECK: store ptr %arrayidx,
// CHECK: store ptr %arrayidx,
// CHECK: store i64 2,
// CHECK: [[OFFSET:%.*]] = getelementptr {{.*}}i8, ptr %dims, i64 24
// CHECK-NEXT: store i64 0, ptr [[OFFSET]]
// OFF-NOT: ptr %dims, i64 24
void update_now(int *values, int count) {
#pragma omp target update to(values[1 : count : 3])
}

// CHECK-LABEL: @update_later(
// CHECK: @__kmpc_omp_target_task_alloc(
// CHECK: call void @llvm.memcpy{{.*}} %dims, i64 48,
void update_later(int *values, int count) {
#pragma omp target update to(values[1 : count : 3]) nowait
}

void update_contiguous(int *values, int count) {
#pragma omp target update to(values[1 : count])
}
