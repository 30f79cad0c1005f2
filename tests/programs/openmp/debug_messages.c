// With every diagnostic on, a kernel traces its steps, warns of mistakes and aborts on a misuse.
// flags: -fopenmp-target-debug
// env: LIBOMPTARGET_DEVICE_RTL_DEBUG=7
// expect-output: the kernel starts
// expect-output: a parallel region starts
// expect-output: a dispatched loop starts
// expect-output: a task starts
// expect-output: a nested parallel region has one thread
// expect-output: the team is smaller than num_threads requests
// expect-failure: omp_set_num_threads needs a positive number
// llvm-fails: these messages are not its own
#include "support/check.h"

int main(void) {
  int runs = 0;
#pragma omp target thread_limit(96) map(runs)
  if (opaque(1))
#pragma omp parallel for num_threads(128) schedule(dynamic)
    for (int k = 0; k < 2; k++)
#pragma omp task
#pragma omp parallel num_threads(2)
      COUNT(runs);
#pragma omp target
  omp_set_num_threads(runs - 2);
}
