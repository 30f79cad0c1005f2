// A region that serial code reaches uses all of the team's threads, wherever the region is defined.
// with: count_threads.c
// needs-passes: the state machine may keep a warp of the thread limit for the main thread
#include "../openmp/support/check.h"

enum { THREAD_LIMIT = 128, TEAM_COUNT = 2 };

#pragma omp begin declare target
int count_threads_in_other_unit(void);

__attribute__((noinline)) static int count_threads_in_this_unit(void) {
  int thread_count = 0;
#pragma omp parallel
  COUNT(thread_count);
  return thread_count;
}
#pragma omp end declare target

static void check_region_in_kernel(void) {
#pragma omp target teams num_teams(TEAM_COUNT) thread_limit(THREAD_LIMIT)
  {
    int thread_count = opaque(0);
#pragma omp parallel
    COUNT(thread_count);
    CHECK_EQ(thread_count, THREAD_LIMIT);
  }
}

static void check_region_in_this_unit(void) {
#pragma omp target teams distribute num_teams(TEAM_COUNT) thread_limit(THREAD_LIMIT)
  for (int i = 0; i < 3; i++)
    CHECK_EQ(count_threads_in_this_unit(), THREAD_LIMIT);
}

static void check_region_in_other_unit(void) {
#pragma omp target teams num_teams(TEAM_COUNT) thread_limit(THREAD_LIMIT)
  CHECK_EQ(count_threads_in_other_unit(), THREAD_LIMIT);
}

int main(void) {
  RUN(check_region_in_kernel);
  RUN(check_region_in_this_unit);
  RUN(check_region_in_other_unit);
  return failures;
}
