// Programs that satisfy `-fopenmp-assume-*` work, and violating an assumption is reported.
// flags: -fopenmp-assume-no-thread-state -fopenmp-assume-no-nested-parallelism
// flags: -fopenmp-assume-teams-oversubscription -fopenmp-assume-threads-oversubscription
// expect-output: 0 failures
// expect-failure: build without -fopenmp-assume-no-thread-state
// llvm-fails: it does not report a violated assumption
#include "support/check.h"

static void test_combined_loop(int n) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int k = 0; k < n; k++)
    sum += k;
  CHECK_EQ(sum, n * (n - 1) / 2);
}

static void test_serial_code_may_change_settings(void) {
  int members = 0;
#pragma omp target map(members)
  {
    omp_set_num_threads(5);
#pragma omp parallel
#pragma omp task
    COUNT(members);
  }
  CHECK_EQ(members, 5);
}

int main(void) {
  RUN_FOR(test_combined_loop, 1, 300);
  RUN(test_serial_code_may_change_settings);
  printf("%d failures\n", failures);
  fflush(stdout);
#pragma omp target parallel num_threads(2)
  omp_set_num_threads(3);
}
