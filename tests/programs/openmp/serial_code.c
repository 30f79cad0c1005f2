// Constructs and routines in a kernel's serial code. The optimiser may turn such a kernel into one
// whose threads all run that code, so each has a kernel of its own.
// llvm-fails: it has no omp_set_default_allocator
#include "support/check.h"

// With `++`, every thread would load what the first stores, which at -O1 stays in the IR as a race.
static void test_worksharing_without_a_team(void) {
  int hits[20] = {0}, sum = 0, once = 0, members = 0;
#pragma omp target map(hits, sum, once, members)
  {
#pragma omp for
    for (int k = 0; k < 20; k++)
      COUNT(hits[k]), __atomic_fetch_add(&sum, k, __ATOMIC_RELAXED);
#pragma omp single
    COUNT(once);
#pragma omp master
    __atomic_fetch_add(&once, 10, __ATOMIC_RELAXED);
#pragma omp barrier
#pragma omp flush
#pragma omp parallel num_threads(40)
    COUNT(members);
  }
  for (int k = 0; k < 20; k++)
    CHECK_EQ(hits[k], 1);
  CHECK_EQ(sum, 190);
  CHECK_EQ(once, 11);
  CHECK_EQ(members, 40);
}

#define INHERITS(name, set, condition)                                                             \
  static void name(void) {                                                                         \
    int members = 0, inherited = 0, kept = 0;                                                      \
    _Pragma("omp target map(members, inherited, kept)") {                                          \
      set;                                                                                         \
      _Pragma("omp parallel") {                                                                    \
        COUNT(members);                                                                            \
        if (condition)                                                                             \
          COUNT(inherited);                                                                        \
      }                                                                                            \
      kept = condition;                                                                            \
    }                                                                                              \
    CHECK(members > 0 && kept);                                                                    \
    CHECK_EQ(inherited, members);                                                                  \
  }

INHERITS(test_sets_threads, omp_set_num_threads(7), omp_get_max_threads() == 7)
INHERITS(test_sets_levels, omp_set_max_active_levels(0), omp_get_num_threads() == 1)
INHERITS(test_sets_dynamic, omp_set_dynamic(1), omp_get_dynamic())
INHERITS(test_sets_allocator, omp_set_default_allocator(omp_high_bw_mem_alloc),
         omp_get_default_allocator() == omp_high_bw_mem_alloc)

static void test_sets_schedule(void) {
  int owners[100], size = 0;
#pragma omp target map(owners, size)
  {
    omp_set_schedule(omp_sched_static, 3);
#pragma omp parallel for schedule(runtime) num_threads(5)
    for (int k = 0; k < 100; k++)
      owners[k] = omp_get_thread_num();
    size = 5;
  }
  for (int k = 0; k < 100; k++)
    CHECK_EQ(owners[k], k / 3 % size);
}

static void test_region_in_a_task(int deferred) {
  int members = 0, size = 0, after = 0;
#pragma omp target map(members, size, after)
  {
#pragma omp task shared(members, size) if (deferred)
#pragma omp parallel num_threads(5)
    {
      CHECK_EQ(omp_get_level(), 1);
      COUNT(members);
#pragma omp single
      size = omp_get_num_threads();
    }
#pragma omp taskwait
#pragma omp parallel num_threads(5)
    COUNT(after);
  }
  CHECK(size >= 1 && members == size);
  CHECK_EQ(after, 5);
}

static void test_region_in_a_task_in_a_region(void) {
  int members = 0;
#pragma omp target parallel num_threads(40) map(members)
#pragma omp task
#pragma omp parallel num_threads(1)
  if (omp_get_level() == 2 && omp_get_thread_num() == 0)
    COUNT(members);
  CHECK_EQ(members, 40);
}

static void test_critical_between_regions(int teams) {
  int count = 0;
#pragma omp target teams distribute num_teams(teams) map(count)
  for (int k = 0; k < teams; k++) {
    int members = 0;
#pragma omp parallel num_threads(3)
#pragma omp critical
    members++;
#pragma omp parallel if (0)
#pragma omp critical
    count += members;
  }
  CHECK_EQ(count, 3 * teams);
}

static void test_region_within_an_inactive_one(void) {
  int members = 0, size = 0;
#pragma omp target map(members, size)
#pragma omp parallel if (members)
#pragma omp parallel num_threads(4)
  {
    CHECK_EQ(omp_get_level(), 2);
    CHECK_EQ(omp_get_team_size(1), 1);
#pragma omp masked
    size = omp_get_num_threads();
  }
  CHECK(size >= 1);
}

int main(void) {
  RUN(test_worksharing_without_a_team);
  RUN(test_sets_threads);
  RUN(test_sets_levels);
  RUN(test_sets_dynamic);
  RUN(test_sets_allocator);
  RUN(test_sets_schedule);
  RUN_FOR(test_region_in_a_task, 0, 1);
  RUN(test_region_in_a_task_in_a_region);
  RUN_FOR(test_critical_between_regions, 1, 6);
  RUN(test_region_within_an_inactive_one);
  return failures != 0;
}
