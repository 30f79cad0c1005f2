// Serial code and its regions see each other's stores, and a region has the requested size.
// llvm-fails: it rounds teams down to whole warps, and ignores omp_set_max_active_levels
#include "support/check.h"

enum { MAX_THREADS = 128 };

#define SERIAL_AND_PARALLEL(step)                                                                  \
  for (int round = 0; round < 4; round++) {                                                        \
    int requested = round % 2 ? threads : 3, size = 0;                                             \
    data[0] = step(round);                                                                         \
    _Pragma("omp parallel num_threads(requested) if (round != 2)") {                               \
      CHECK_EQ(data[0], round);                                                                    \
      data[1 + omp_get_thread_num()] = round + 10;                                                 \
      if (omp_get_thread_num() == omp_get_num_threads() - 1)                                       \
        size = omp_get_num_threads();                                                              \
    }                                                                                              \
    CHECK(size >= 1 && size <= (round == 2 ? 1 : requested));                                      \
    CHECK_EQ(data[size], round + 10);                                                              \
    CHECK_EQ(omp_get_level() + omp_get_thread_num() + omp_in_parallel(), 0);                       \
    CHECK_EQ(omp_get_num_threads(), 1);                                                            \
    rounds++;                                                                                      \
  }

static void test_generic(int threads) {
  int data[1 + MAX_THREADS], rounds = 0;
#pragma omp target thread_limit(threads) map(alloc : data) map(rounds)
  SERIAL_AND_PARALLEL(opaque)
  CHECK_EQ(rounds, 4);
}

// A constant limit gets no extra warp, so a block can be smaller than one.
static void test_generic_in_small_blocks(int threads) {
  int data[1 + MAX_THREADS], rounds = 0;
#pragma omp target thread_limit(20) map(alloc : data) map(rounds)
  SERIAL_AND_PARALLEL(opaque)
#pragma omp target thread_limit(70) map(alloc : data) map(rounds)
  SERIAL_AND_PARALLEL(opaque)
  CHECK_EQ(rounds, 8);
}

static void test_generic_spmd(int threads) {
  int data[1 + MAX_THREADS], rounds = 0;
#pragma omp target thread_limit(MAX_THREADS) map(alloc : data) map(rounds)
  SERIAL_AND_PARALLEL(+)
  CHECK_EQ(rounds, 4);
}

// All threads run the serial code, so a fast one must not start a region while a slow one reads.
static void test_serial_reads_precede_the_region(int threads) {
  int value = 1, copies[MAX_THREADS] = {0};
#pragma omp target thread_limit(MAX_THREADS) map(value, copies)
  for (int round = 0; round < 3; round++) {
    int before = value;
#pragma omp parallel num_threads(threads) firstprivate(before)
    {
      if (omp_get_thread_num() == 0)
        value = before * 2;
      copies[omp_get_thread_num()] += before;
    }
  }
  CHECK_EQ(value, 8);
  for (int k = 0; k < MAX_THREADS; k++)
    CHECK(copies[k] == 7 || (k > 0 && copies[k] == 0));
}

static void test_if_clause_in_spmd(int condition) {
  int runs = 0, size = 0;
#pragma omp target parallel num_threads(70) if (parallel : condition) map(runs, size)
  {
    COUNT(runs);
#pragma omp barrier
#pragma omp single
    size = omp_get_num_threads();
    CHECK_EQ(omp_in_parallel(), condition);
    CHECK_EQ(omp_get_level(), 1);
  }
  CHECK_EQ(size, condition ? 70 : 1);
  CHECK_EQ(runs, size);
}

#pragma omp begin declare target
static int team_size(int threads) {
  int size = 0;
#pragma omp parallel num_threads(threads) proc_bind(close)
#pragma omp single
  size = omp_get_num_threads();
  return size;
}

static int default_team_size(void) {
  int size = 0;
#pragma omp parallel
#pragma omp single
  size = omp_get_num_threads();
  return size;
}
#pragma omp end declare target

// A call through a pointer hides the region from the optimiser's list of them.
static void test_region_behind_a_pointer(int threads) {
  int size = 0;
#pragma omp target thread_limit(MAX_THREADS) map(size)
  {
    int (*volatile function)(int) = team_size;
    size = function(threads);
  }
  CHECK(size > 1 && size <= threads);
}

static void test_settings_choose_the_size(int threads) {
  int sizes[5] = {0};
#pragma omp target thread_limit(MAX_THREADS) map(sizes)
  {
    sizes[0] = default_team_size();
    CHECK(sizes[0] <= omp_get_max_threads());
    omp_set_num_threads(threads);
    sizes[1] = default_team_size();
    sizes[2] = team_size(2);
#pragma omp parallel
    omp_set_num_threads(1);
    sizes[3] = default_team_size();
    omp_set_max_active_levels(0);
    sizes[4] = team_size(40);
  }
  CHECK(sizes[0] >= 64);
  CHECK_EQ(sizes[1], threads);
  CHECK_EQ(sizes[2], 2);
  CHECK_EQ(sizes[3], threads);
  CHECK_EQ(sizes[4], 1);
}

static void test_teams_run_different_regions(int teams) {
  int sizes[8] = {0};
#pragma omp target teams num_teams(teams) thread_limit(MAX_THREADS) map(sizes)
  for (int k = 0; k < omp_get_team_num(); k++)
    sizes[omp_get_team_num()] += team_size(k + 1);
  for (int k = 0; k < teams; k++)
    CHECK_EQ(sizes[k], k * (k + 1) / 2);
}

int main(void) {
  RUN_FOR(test_generic, 1, 2, 31, 32, 33, 64, 65, 127);
  RUN_FOR(test_generic_in_small_blocks, 1, 33, 70);
  RUN_FOR(test_generic_spmd, 1, 33, 64, 127, 5000);
  RUN_FOR(test_serial_reads_precede_the_region, 2, 64, MAX_THREADS);
  RUN_FOR(test_if_clause_in_spmd, 0, 1);
  RUN_FOR(test_region_behind_a_pointer, 2, 50);
  RUN_FOR(test_settings_choose_the_size, 1, 5, 64);
  RUN_FOR(test_teams_run_different_regions, 1, 5);
  return failures != 0;
}
