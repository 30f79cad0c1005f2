// Cancellation is off, so its directives change nothing.
#include "support/check.h"

static void test_everything_still_runs(int threads) {
  int iterations = 0, sections = 0, tasks = 0, members = 0;
#pragma omp target parallel num_threads(threads) map(iterations, sections, tasks, members)
  {
    CHECK(!omp_get_cancellation());
#pragma omp for
    for (int k = 0; k < 100; k++) {
#pragma omp cancel for if (k == 3)
#pragma omp cancellation point for
      COUNT(iterations);
    }
    CHECK_EQ(iterations, 100);
#pragma omp sections
    {
      {
#pragma omp cancel sections
        COUNT(sections);
      }
#pragma omp section
      COUNT(sections);
    }
#pragma omp taskgroup
#pragma omp task
    {
#pragma omp cancel taskgroup
      COUNT(tasks);
    }
#pragma omp cancel parallel
#pragma omp barrier
    CHECK_EQ(tasks, threads);
    COUNT(members);
  }
  CHECK_EQ(sections, 2);
  CHECK_EQ(members, threads);
}

int main(void) {
  RUN_FOR(test_everything_still_runs, 1, 70);
  return failures != 0;
}
