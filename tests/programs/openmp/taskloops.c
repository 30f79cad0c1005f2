// `taskloop` and task reductions, in every kind of team.
// llvm-fails: it has no task reductions
#include "support/team.h"

#pragma omp begin declare target
// Each task has its own `index_in_task`, so a zero marks the first iteration of a task.
TEAM_CHECK(grainsize) {
  int index_in_task = 0;
#pragma omp single
#pragma omp taskloop grainsize(10) firstprivate(index_in_task)
  for (int k = 0; k < LEN; k++) {
    s->slot[k] = index_in_task++;
    s->hits[k]++;
  }
  for (int k = me; k < LEN; k += size)
    if (k == LEN - 1 || s->slot[k + 1] == 0)
      CHECK(s->slot[k] >= 9 && s->slot[k] < 19);
  expect_hits(s, LEN, 1);
}

TEAM_CHECK(strict_grainsize) {
  int index_in_task = 0;
#pragma omp single
#pragma omp taskloop grainsize(strict : 16) firstprivate(index_in_task)
  for (int k = 0; k < LEN; k++) {
    CHECK_EQ(index_in_task++, k % 16);
    s->hits[k]++;
  }
  expect_hits(s, LEN, 1);
}

TEAM_CHECK(num_tasks) {
  int index_in_task = 0;
#pragma omp single
  {
#pragma omp taskloop num_tasks(7) firstprivate(index_in_task)
    for (long k = LEN - 1; k >= 0; k--) {
      if (index_in_task++ == 0)
        COUNT(s->count);
      s->hits[k]++;
    }
#pragma omp taskloop num_tasks(strict : 500) firstprivate(index_in_task) nogroup
    for (unsigned k = 0; k < 2 * LEN; k += 2) {
      CHECK_EQ(index_in_task++, 0);
      s->hits[k / 2]++;
    }
  }
  CHECK_EQ(s->count, 7);
  expect_hits(s, LEN, 2);
}

TEAM_CHECK(lastprivate_and_empty_loops) {
  int last = -1, n = me % 4;
#pragma omp taskloop lastprivate(last) num_tasks(2)
  for (int k = 0; k <= n; k++)
    last = k * 10;
  CHECK_EQ(last, n * 10);
#pragma omp taskloop if (me % 2) final(1)
  for (int k = 0; k < n; k++) {
    CHECK(omp_in_final());
    COUNT(s->hits[me]);
  }
  CHECK_EQ(s->hits[me], n);
}

TEAM_CHECK(taskgroup_reduction) {
  long sum = 5;
  int maximum = 2;
#pragma omp taskgroup task_reduction(+ : sum) task_reduction(max : maximum)
  for (int k = 1; k <= 3; k++) {
#pragma omp task in_reduction(+ : sum) in_reduction(max : maximum)
    {
      sum += k;
      maximum = me + k > maximum ? me + k : maximum;
#pragma omp task in_reduction(+ : sum)
      sum += 100;
    }
  }
  CHECK_EQ(sum, 311);
  CHECK_EQ(maximum, me + 3);
}

TEAM_CHECK(taskloop_reduction) {
  long product = 2;
#pragma omp taskloop reduction(* : product) grainsize(2)
  for (int k = 1; k <= 5; k++)
    product *= k;
  CHECK_EQ(product, 240);
}
#pragma omp end declare target

#define CHECKS(X)                                                                                  \
  X(grainsize) X(strict_grainsize) X(num_tasks) X(lastprivate_and_empty_loops)                     \
  X(taskgroup_reduction) X(taskloop_reduction)
#include "support/modes.h"
