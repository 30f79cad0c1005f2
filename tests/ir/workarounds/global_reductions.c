/* The body of a loop that reduces a global updates the private copy. Only the combination names the global.
; RUN: print_c_module | run_unit_stage | check_output
; RUN: print_c_module | without_pass workarounds run_unit_stage | check_output OFF
CHECK-LABEL: define {{.*}} @reduce_omp_outlined(
CHECK-NOT: @total
CHECK: call {{.*}} @__kmpc_nvptx_parallel_reduce_nowait_v2(
CHECK: store {{.*}} @total
OFF-LABEL: define {{.*}} @reduce_omp_outlined(
OFF: store {{.*}} @total
OFF: call {{.*}} @__kmpc_for_static_fini(
*/
#pragma omp begin declare target
long total;
void reduce(int count) {
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < count; i++)
    total += i;
}
#pragma omp end declare target
