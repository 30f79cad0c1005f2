// Explicit tasks, in every kind of team.
// llvm-fails: it has no taskwait with dependences, among others
#include "support/team.h"

#pragma omp begin declare target
TEAM_CHECK(every_thread_makes_tasks) {
  for (int k = me; k < LEN; k += size)
#pragma omp task firstprivate(k)
    s->hits[k]++;
#pragma omp barrier
  expect_hits(s, LEN, 1);
}

TEAM_CHECK(private_and_shared_data) {
  int result = 0, copied[50];
  for (int k = 0; k < 50; k += 7)
    copied[k] = me + k;
#pragma omp task shared(result) firstprivate(copied) priority(3) affinity(s->slot[me])
  result = copied[49]++ + copied[0];
#pragma omp taskyield
#pragma omp taskwait
  CHECK_EQ(result, 2 * me + 49);
  CHECK_EQ(copied[49], me + 49);
}

TEAM_CHECK(dependences) {
  int x = 1, y = 0;
#pragma omp task shared(x) depend(out : x)
  x += me;
#pragma omp task shared(x, y) depend(in : x) depend(out : y)
  y = x * 2;
#pragma omp task shared(x) depend(mutexinoutset : x)
  x = 5;
#pragma omp task shared(y) depend(inout : y) if (0)
  y++;
  CHECK_EQ(y, 2 * me + 3);
#pragma omp taskwait depend(in : x)
  CHECK_EQ(x, 5);
}

// OpenMPOpt merges the calls of `omp_in_final` in a function, and an `if(0)` task is inlined.
__attribute__((noinline, optnone)) static int in_final(void) { return omp_in_final(); }

TEAM_CHECK(final_and_explicit) {
  CHECK(!omp_in_final() && !omp_in_explicit_task());
#pragma omp taskgroup
  {
#pragma omp task final(me % 2)
    {
      CHECK_EQ(omp_in_final(), me % 2);
      CHECK(omp_in_explicit_task());
#pragma omp task mergeable
      {
        CHECK_EQ(omp_in_final(), me % 2);
        COUNT(s->hits[me]);
      }
      CHECK(omp_in_explicit_task());
    }
#pragma omp task if (0) final(1)
    {
      CHECK(in_final() && omp_in_explicit_task());
      CHECK_EQ(omp_get_thread_num(), me);
      CHECK_EQ(omp_get_num_threads(), size);
      COUNT(s->hits[me]);
    }
  }
  CHECK(!omp_in_final() && !omp_in_explicit_task());
  CHECK_EQ(s->hits[me], 2);
}

TEAM_CHECK(untied_task_resumes) {
  // On a GPU, clang loses an untied task's own locals at each scheduling point.
  int steps = 0, kept = me;
#pragma omp task untied shared(steps) firstprivate(kept)
  {
    kept++;
    steps++;
#pragma omp taskyield
    steps++;
#pragma omp task shared(steps)
    steps += 10;
#pragma omp taskwait
    steps += 100 * kept;
  }
#pragma omp taskwait
  CHECK_EQ(steps, 12 + 100 * (me + 1));
}

static int compute_fibonacci(int n) {
  if (n < 2)
    return n;
  int a, b;
#pragma omp task shared(a)
  a = compute_fibonacci(n - 1);
#pragma omp task shared(b) if (n % 2)
  b = compute_fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

TEAM_CHECK(recursion) {
  if (me % 31 == 0)
    CHECK_EQ(compute_fibonacci(6), 8);
}

TEAM_CHECK(detached_task) {
  omp_event_handle_t event = 0;
  int x = 0;
#pragma omp task detach(event) shared(x) depend(out : x)
  x = 1;
  omp_fulfill_event(event);
#pragma omp task shared(x) depend(inout : x)
  x *= 3;
#pragma omp taskwait
  CHECK_EQ(x, 3);
}

TEAM_CHECK(depend_objects) {
  int x = 0;
  omp_depend_t object;
#pragma omp depobj(object) depend(inout : x)
#pragma omp task shared(x) depend(depobj : object)
  x = me;
#pragma omp task shared(x) depend(depobj : object)
  x *= 2;
#pragma omp taskwait
#pragma omp depobj(object) destroy
  CHECK_EQ(x, 2 * me);
}
#pragma omp end declare target

#define CHECKS(X)                                                                                  \
  X(every_thread_makes_tasks) X(private_and_shared_data) X(dependences) X(final_and_explicit)      \
  X(untied_task_resumes) X(recursion) X(detached_task) X(depend_objects)
#include "support/modes.h"
