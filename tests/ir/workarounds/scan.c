/* A scan needs no logarithm, and a separate `for` shares one buffer. The user's logarithm stays.
; RUN: print_c_module | run_unit_stage | check_output CHECK --implicit-check-not='call double @llvm.log2'
; RUN: ! print_c_module -DGLOBAL | run_unit_stage && check_diagnostics GLOBAL
*/
#pragma omp begin declare target
// CHECK-LABEL: define {{.*}} @scan_omp_outlined(
// CHECK: call ptr @__kmpc_alloc_shared(i64 %
// CHECK: call void @llvm.memcpy
// CHECK: call void @__kmpc_copyprivate(
// CHECK: call void @__kmpc_free_shared(
void scan(long *sums, int count) {
  long total = 1;
#pragma omp parallel
#pragma omp for reduction(inscan, + : total)
  for (int i = 0; i < count; i++) {
    total += i;
#pragma omp scan inclusive(total)
    sums[i] = total;
  }
}

// CHECK-LABEL: define {{.*}} @count_bits(
// CHECK: call double @llvm.log2
unsigned count_bits(unsigned long value) { return __builtin_ceil(__builtin_elementwise_log2((double)value)); }

#ifdef GLOBAL
long global_total;
void scan_global(long *sums) {
  // GLOBAL: error: ompdevice: {{.*}}.c:{{[0-9]+}}: {{.*}} scan a local scalar
#pragma omp for reduction(inscan, + : global_total)
  for (int i = 0; i < 8; i++) {
    global_total += i;
#pragma omp scan inclusive(global_total)
    sums[i] = global_total;
  }
}
#endif
#pragma omp end declare target
