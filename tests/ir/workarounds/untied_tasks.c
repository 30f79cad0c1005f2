/* An untied task is enqueued once, and not again at each scheduling point.
; RUN: print_c_module | run_unit_stage | grep -c 'call .* @__kmpc_omp_task(' | check_output
; RUN: print_c_module | without_pass workarounds run_unit_stage | grep -c 'call .* @__kmpc_omp_task(' | check_output OFF
CHECK: {{^1$}}
OFF: {{^3$}}
*/
#pragma omp begin declare target
void run_task(int *result) {
#pragma omp task untied
  {
    int local = 3;
#pragma omp taskyield
    *result = local;
  }
}
#pragma omp end declare target
