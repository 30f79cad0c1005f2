// Levels, ancestors and each task's own settings, in every kind of team.
// llvm-fails: it has no omp_in_explicit_task
#include "support/team.h"

#pragma omp begin declare target
TEAM_CHECK(own_level) {
  int level = omp_get_level();
  s->hits[me]++;
  CHECK_EQ(omp_get_ancestor_thread_num(level), me);
  CHECK_EQ(omp_get_team_size(level), size);
  CHECK_EQ(omp_get_ancestor_thread_num(0), 0);
  CHECK_EQ(omp_get_team_size(0), 1);
  CHECK_EQ(omp_get_ancestor_thread_num(level + 1), -1);
  CHECK_EQ(omp_get_team_size(level + 1), -1);
  CHECK_EQ(omp_get_ancestor_thread_num(-1), -1);
  CHECK_EQ(omp_get_team_size(-1), -1);
  CHECK(size <= omp_get_thread_limit());
  if (level <= 1)
    CHECK_EQ(omp_get_active_level(), size > 1);
  CHECK_EQ(omp_in_parallel(), omp_get_active_level() > 0);
#pragma omp barrier
  expect_hits(s, size, 1);
}

static int descend(int depth, int level, int me, int size) {
  int reached = 0;
  CHECK_EQ(omp_get_ancestor_thread_num(level), me);
  CHECK_EQ(omp_get_team_size(level), size);
  if (depth == 0)
    return omp_get_level();
#pragma omp parallel num_threads(1) shared(reached)
  reached = descend(depth - 1, level, me, size);
  return reached;
}

TEAM_CHECK(deep_nesting) {
  int level = omp_get_level();
  if (me % 32 == 0 || me == size - 1)
    CHECK_EQ(descend(9, level, me, size), level + 9);
  CHECK_EQ(omp_get_level(), level);
  CHECK_EQ(omp_get_thread_num(), me);
  CHECK_EQ(omp_get_num_threads(), size);
}

TEAM_CHECK(constructs_bind_to_the_inner_team) {
  int level = omp_get_level(), active = omp_get_active_level(), sum = 0;
  if (me % 3 == 0) {
#pragma omp parallel if (me < 0) reduction(+ : sum)
    {
      CHECK_EQ(omp_get_level(), level + 1);
      CHECK_EQ(omp_get_active_level(), active);
      CHECK_EQ(omp_in_parallel(), active > 0);
      CHECK_EQ(omp_get_thread_num(), 0);
      CHECK_EQ(omp_get_num_threads(), 1);
#pragma omp barrier
#pragma omp single
      sum += 100;
#pragma omp masked
      sum += 1000;
#pragma omp for
      for (int k = 0; k < 5; k++)
        sum += k;
    }
    CHECK_EQ(sum, 1110);
  }
}

static void expect_schedule(omp_sched_t expected, int expected_chunk) {
  omp_sched_t kind;
  int chunk;
  omp_get_schedule(&kind, &chunk);
  CHECK_EQ(kind, expected);
  CHECK_EQ(chunk, expected_chunk);
}

TEAM_CHECK(each_thread_has_its_own) {
  omp_set_num_threads(me + 2);
  omp_set_schedule(me % 2 ? omp_sched_guided : omp_sched_dynamic, me + 1);
#pragma omp barrier
  CHECK_EQ(omp_get_max_threads(), me + 2);
  expect_schedule(me % 2 ? omp_sched_guided : omp_sched_dynamic, me + 1);
}

TEAM_CHECK(regions_inherit_and_restore) {
  omp_set_num_threads(3);
  omp_set_schedule(omp_sched_dynamic, 100000);
#pragma omp parallel num_threads(1)
  {
    CHECK_EQ(omp_get_max_threads(), 3);
    expect_schedule(omp_sched_dynamic, 100000);
    omp_set_num_threads(9);
    omp_set_schedule(omp_sched_static, 2);
    CHECK_EQ(omp_get_max_threads(), 9);
  }
  CHECK_EQ(omp_get_max_threads(), 3);
  expect_schedule(omp_sched_dynamic, 100000);
}

TEAM_CHECK(tasks_inherit_and_restore) {
  omp_set_num_threads(4);
#pragma omp task
  {
    CHECK_EQ(omp_get_max_threads(), 4);
    omp_set_num_threads(6);
#pragma omp task if (0)
    {
      CHECK_EQ(omp_get_max_threads(), 6);
      omp_set_num_threads(7);
    }
    CHECK_EQ(omp_get_max_threads(), 6);
#pragma omp parallel num_threads(1)
    CHECK(!omp_in_explicit_task());
    CHECK(omp_in_explicit_task());
  }
#pragma omp taskwait
  CHECK_EQ(omp_get_max_threads(), 4);
}
#pragma omp end declare target

#define CHECKS(X)                                                                                  \
  X(own_level) X(deep_nesting) X(constructs_bind_to_the_inner_team) X(each_thread_has_its_own)     \
  X(regions_inherit_and_restore) X(tasks_inherit_and_restore)
#include "support/modes.h"
