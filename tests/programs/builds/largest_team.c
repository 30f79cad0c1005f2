// Unoptimised, a kernel of 1024 threads links on NVIDIA only if every entry point that any region
// of the program calls uses at most 64 registers.
// flags: -O0
// levels: 0
#include <omp.h>

#include "../openmp/support/check.h"

static void test_loops(void) {
  long sum = 0, count = 0;
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1024)                   \
    reduction(+ : sum, count)
  for (long k = 0; k < 1100; k++) {
    sum += k;
    count++;
  }
  CHECK_EQ(sum, 1100 * 1099 / 2);
  CHECK_EQ(count, 1100);
}

static void test_other_regions(void) {
  int count = 0;
#pragma omp target parallel for num_threads(2) schedule(guided) map(count)
  for (unsigned long k = 0; k < 9; k++)
    COUNT(count);
#pragma omp target parallel num_threads(1) map(count)
  {
#pragma omp task
    count++;
#pragma omp taskwait
  }
#pragma omp target parallel num_threads(1) map(count)
  {
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    omp_set_nest_lock(&lock);
    count++;
    omp_unset_nest_lock(&lock);
  }
  CHECK_EQ(count, 11);
}

int main(void) {
  RUN(test_loops);
  RUN(test_other_regions);
  return failures != 0;
}
