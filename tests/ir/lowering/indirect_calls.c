/* LowerParallelRegions calls the possible targets of a pointer directly, so the kernel needs no state machine.
; RUN: lower_c_module | check_output; check_diagnostics REMARK
; RUN: without_pass lower-parallel-regions lower_c_module | check_output OFF
*/
// REMARK: replaced a call through a pointer with 2 direct calls
// CHECK: _kernel_environment = {{.*}} { i8 0, i8 1, i8 3,
// OFF: _kernel_environment = {{.*}} { i8 1, i8 1, i8 1,
#pragma omp begin declare target
static void clear(int *data) {
#pragma omp parallel for
  for (int i = 0; i < 100; i++)
    data[i] = 0;
}

static void increment(int *data) { data[0]++; }

static void (*const stages[])(int *) = {clear, increment};
#pragma omp end declare target

void run_stage(int stage, int *data) {
#pragma omp target
  stages[stage](data);
}
