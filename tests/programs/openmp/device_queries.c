// The routines of `omp.h` that describe the device, the league and the settings' defaults.
// llvm-fails: it has no omp_get_max_teams, among others
#include "support/check.h"

#pragma omp begin declare target
// A region behind recursion keeps its kernel in generic mode.
static void query_limit(int depth, int *limit) {
  if (depth)
    query_limit(depth - 1, limit), opaque(depth);
  else
#pragma omp parallel
#pragma omp masked
    *limit = omp_get_thread_limit();
}
#pragma omp end declare target

// The host adds the main thread's warp to a run-time limit, even if the kernel has a maximum.
static void test_limit_below_launch_bounds(void) {
  int threads = opaque(64), limit = 0;
#pragma omp target thread_limit(threads) ompx_attribute(__attribute__((launch_bounds(256)))) map(limit)
  query_limit(opaque(1), &limit);
  CHECK_EQ(limit, 64);
}

static void test_league_and_limit(int threads) {
  int seen[5] = {0}, sizes[2] = {0};
#pragma omp target teams num_teams(5) thread_limit(threads) map(seen, sizes)
#pragma omp parallel
  {
    CHECK_EQ(omp_get_num_teams(), 5);
    CHECK(omp_get_thread_limit() >= omp_get_num_threads() && omp_get_thread_limit() <= threads);
#pragma omp masked
    seen[omp_get_team_num()]++;
  }
  // The block's extra warp, for the main thread, is not available to the program.
#pragma omp target thread_limit(threads) map(sizes)
  {
    sizes[0] = opaque(omp_get_thread_limit());
    CHECK(omp_get_num_teams() == 1 && omp_get_team_num() == 0);
#pragma omp parallel num_threads(1000)
#pragma omp masked
    sizes[1] = omp_get_num_threads();
  }
  for (int k = 0; k < 5; k++)
    CHECK_EQ(seen[k], 1);
  CHECK(sizes[1] >= 1 && sizes[1] <= sizes[0] && sizes[0] <= threads);
}

static void test_devices(void) {
  int initial = -1, number = -1, count = -1, host = -1, procs = 0;
#pragma omp target map(initial, number, count, host, procs)
  {
    // `omp.h` resolves a plain call without the runtime.
    extern int call_is_initial_device(void) __asm__("omp_is_initial_device");
    initial = call_is_initial_device();
    number = omp_get_device_num();
    count = omp_get_num_devices();
    host = omp_get_initial_device();
    procs = omp_get_num_procs();
  }
  CHECK_EQ(initial, 0);
  CHECK_EQ(number, omp_get_default_device());
  CHECK_EQ(count, omp_get_num_devices());
  CHECK_EQ(host, omp_get_initial_device());
  CHECK(procs >= 1);
}

static void test_clock_advances(void) {
  double first = -1, later = -1, tick = 0;
#pragma omp target map(first, later, tick)
  {
    first = later = omp_get_wtime();
    for (int k = 0; k < 100000 && later == first; k++)
      later = omp_get_wtime();
    tick = omp_get_wtick();
  }
  CHECK(first >= 0 && later > first && later < first + 60);
  CHECK(tick > 0 && tick < 1e-3);
}

static void test_nesting_and_adjustment(void) {
  int runs = 0;
#pragma omp target map(runs)
  {
    int supported = omp_get_supported_active_levels();
    CHECK(supported >= 1 && omp_get_max_active_levels() <= supported);
    omp_set_max_active_levels(0);
    CHECK_EQ(omp_get_max_active_levels(), 0);
    omp_set_max_active_levels(1000);
    CHECK_EQ(omp_get_max_active_levels(), MIN(supported, 1000));
    omp_set_nested(1);
    CHECK_EQ(omp_get_nested(), supported > 1);
    omp_set_nested(0);
    CHECK(!omp_get_nested() && omp_get_max_active_levels() == 1);
    omp_set_dynamic(0);
    CHECK_EQ(omp_get_dynamic(), 0);
    CHECK_EQ(omp_get_max_task_priority(), 0);
    runs++;
  }
  CHECK_EQ(runs, 1);
}

static void test_threads_are_not_bound(void) {
  int runs = 0;
#pragma omp target map(runs)
  {
    int untouched = 7;
    CHECK_EQ(omp_get_proc_bind(), omp_proc_bind_false);
    CHECK_EQ(omp_get_num_places(), 0);
    CHECK_EQ(omp_get_place_num(), -1);
    CHECK_EQ(omp_get_place_num_procs(0), 0);
    CHECK_EQ(omp_get_partition_num_places(), 0);
    omp_get_place_proc_ids(0, &untouched);
    omp_get_partition_place_nums(&untouched);
    CHECK_EQ(untouched, 7);
    runs++;
  }
  CHECK_EQ(runs, 1);
}

// These two belong to the device, so they outlive the kernel that sets them.
static void test_league_settings(void) {
  int teams = -1, limit = -1;
#pragma omp target
  {
    CHECK(omp_get_max_teams() == 0 && omp_get_teams_thread_limit() == 0);
    omp_set_num_teams(6);
    omp_set_teams_thread_limit(48);
  }
#pragma omp target map(teams, limit)
  teams = omp_get_max_teams(), limit = omp_get_teams_thread_limit();
  CHECK_EQ(teams, 6);
  CHECK_EQ(limit, 48);
}

// The others belong to a task, so each kernel starts with the defaults.
static void test_kernels_start_afresh(void) {
  int threads[2], chunks[2];
  for (int k = 0; k < 2; k++) {
#pragma omp target map(threads, chunks)
    {
      omp_sched_t kind;
      threads[k] = omp_get_max_threads();
      omp_get_schedule(&kind, &chunks[k]);
      omp_set_num_threads(3);
      omp_set_schedule(omp_sched_guided, 77);
    }
  }
  CHECK(threads[0] > 3 && threads[1] == threads[0]);
  CHECK(chunks[0] != 77 && chunks[1] == chunks[0]);
}

int main(void) {
  RUN_FOR(test_league_and_limit, 1, 20, 100, 128);
  RUN(test_devices);
  RUN(test_clock_advances);
  RUN(test_nesting_and_adjustment);
  RUN(test_threads_are_not_bound);
  RUN(test_kernels_start_afresh);
  RUN(test_league_settings);
  RUN(test_limit_below_launch_bounds);
  return failures != 0;
}
