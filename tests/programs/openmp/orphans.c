// Constructs in another translation unit bind to the team of the kernel that calls them.
// with: orphans.c
// llvm-fails: its dynamic loops race on a shared pointer
#include "support/orphans.h"
#include "support/check.h"

#define RUN_IN_TEAM(results, size)                                                                 \
  {                                                                                                \
    omp_set_num_threads(omp_get_thread_num() + 1);                                                 \
    RegionState state = get_region_state();                                                        \
    CHECK_EQ(state.level, omp_get_level());                                                        \
    CHECK_EQ(state.thread, omp_get_thread_num());                                                  \
    CHECK_EQ(state.size, omp_get_num_threads());                                                   \
    CHECK_EQ(state.max_threads, state.thread + 1);                                                 \
    if (state.thread == 0)                                                                         \
      size = state.size;                                                                           \
    run_worksharing(&results);                                                                     \
  }

static void expect_done(const TeamResults *results, int size) {
  for (int k = 0; k < TRIP_COUNT; k++)
    CHECK_EQ(results->second[k], TRIP_COUNT - 1 - k);
  CHECK_EQ(results->singles, 1);
  CHECK_EQ(results->members, size);
}

static void test_spmd(int threads) {
  TeamResults results = {0};
  int size = 0;
#pragma omp target parallel num_threads(threads) map(results, size)
  RUN_IN_TEAM(results, size)
  expect_done(&results, threads);
}

static void test_generic_spmd(int threads) {
  TeamResults results = {0};
  int size = 0;
#pragma omp target thread_limit(128) map(results, size)
  {
    size = -1;
#pragma omp parallel num_threads(threads)
    RUN_IN_TEAM(results, size)
  }
  expect_done(&results, size);
}

static void test_generic(int threads) {
  TeamResults results = {0};
  int size = 0;
#pragma omp target thread_limit(threads) map(results, size)
  if (opaque(1))
#pragma omp parallel
    RUN_IN_TEAM(results, size)
  expect_done(&results, size);
}

static void test_outside_any_region(void) {
  TeamResults results = {0};
  int size = 0;
#pragma omp target map(results, size)
  RUN_IN_TEAM(results, size)
  expect_done(&results, 1);
}

static void test_region_from_serial_code(void) {
  long sum = 0;
  int size = 0;
#pragma omp target map(sum, size)
  sum = sum_in_a_region(200, &size);
  CHECK_EQ(sum, 19900);
  CHECK(size > 1);
}

static void test_region_within_a_region(int threads) {
  long sums[70] = {0};
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(threads) map(sums)
  for (int k = 0; k < 70; k++) {
    int size, me = omp_get_thread_num();
    sums[k] = sum_in_a_region(k % 7, &size);
    RegionState state = get_region_state();
    CHECK_EQ(state.thread, me);
  }
  for (int k = 0; k < 70; k++)
    CHECK_EQ(sums[k], k % 7 * (k % 7 - 1) / 2);
}

static void test_distribute(int teams) {
  int hits[300] = {0};
#pragma omp target teams num_teams(teams) map(hits)
  visit_over_teams(hits, 300);
  for (int k = 0; k < 300; k++)
    CHECK_EQ(hits[k], 1);
}

static void test_kernel_of_the_other_unit(int threads) {
  CHECK_EQ(count_members(threads), threads);
}

int main(void) {
  RUN_FOR(test_spmd, 1, 33, 100);
  RUN_FOR(test_generic_spmd, 1, 33, 100);
  RUN_FOR(test_generic, 1, 33, 100);
  RUN(test_outside_any_region);
  RUN(test_region_from_serial_code);
  RUN_FOR(test_region_within_a_region, 3, 35);
  RUN_FOR(test_distribute, 1, 3);
  RUN_FOR(test_kernel_of_the_other_unit, 65);
  return failures != 0;
}
