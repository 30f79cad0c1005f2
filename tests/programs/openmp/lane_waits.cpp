// Threads of one warp wait for each other, and the region still has its whole team.
// needs-passes: only the passes let a lane wait for another of its wave
#include "support/check.h"

enum { THREADS = 70, ITERATIONS = 150, BINS = 5 };

#pragma omp begin declare target
omp_lock_t locks[BINS];
omp_nest_lock_t nest_lock;
int bins[BINS];

struct Guard {
  omp_lock_t *lock;
  explicit Guard(omp_lock_t *lock) : lock(lock) { omp_set_lock(lock); }
  ~Guard() { omp_unset_lock(lock); }
};

__attribute__((noinline)) static int add_unless_odd(int k) {
  Guard guard(&locks[0]);
  if (k % 2)
    return 0;
  bins[0]++;
  return 1;
}

__attribute__((noinline)) static void append(int *order, int *count, int k) {
#pragma omp ordered
  order[(*count)++] = k;
}
#pragma omp end declare target

static void test_locks() {
  int added = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(THREADS)                \
    num_threads(THREADS) reduction(+ : added)
  for (int k = 0; k < ITERATIONS; k++) {
    CHECK_EQ(omp_get_num_threads(), THREADS);
    added += add_unless_odd(k);

    int first = 1 + k % 2;
    omp_set_lock(&locks[first]);
    omp_set_lock(&locks[first + 1]);
    bins[first]++;
    omp_unset_lock(&locks[first]);
    bins[first + 1]++;
    omp_unset_lock(&locks[first + 1]);

    if (k % 10 == 0) {
      bool is_acquired;
      do
        is_acquired = omp_test_lock(&locks[0]);
      while (!is_acquired);
      bins[0]++;
      omp_unset_lock(&locks[0]);
    }

    if (k % 5 == 0) {
      omp_set_nest_lock(&nest_lock);
      omp_set_nest_lock(&nest_lock);
      omp_unset_nest_lock(&nest_lock);
      bins[4]++;
      omp_unset_nest_lock(&nest_lock);
    }
  }
#pragma omp target update from(bins)
  const int expected[BINS] = {90, 75, 150, 75, 30};
  for (int bin = 0; bin < BINS; bin++)
    CHECK_EQ(bins[bin], expected[bin]);
  CHECK_EQ(added, 75);
}

static void test_ordered(int chunk) {
  int order[ITERATIONS], count = 0;
#pragma omp target parallel for ordered schedule(static, chunk) num_threads(THREADS) map(order, count)
  for (int k = 0; k < ITERATIONS; k++) {
    CHECK_EQ(omp_get_thread_num(), k / chunk % THREADS);
    if (k % 3 == 0)
      append(order, &count, k);
    else if (k % 3 == 1) {
#pragma omp ordered
      order[count++] = k;
    }
  }
  CHECK_EQ(count, 100);
  for (int index = 0; index < 100; index++)
    CHECK_EQ(order[index], index / 2 * 3 + index % 2);
}

static void test_spin_loops(int producer) {
  int value = 0, flag = 0, turn = 0, sum = 0;
#pragma omp target parallel num_threads(4) map(value, flag, turn, sum)
  {
    int thread = omp_get_thread_num(), seen = 0;
    if (thread == producer) {
      value = 10;
      __atomic_store_n(&flag, 1, __ATOMIC_RELEASE);
    } else {
      while (!seen)
        seen = __atomic_load_n(&flag, __ATOMIC_ACQUIRE);
      CHECK_EQ(value, 10);
    }
#pragma omp barrier
    while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != 3 - thread)
      ;
    sum = 10 * sum + thread;
    __atomic_store_n(&turn, 4 - thread, __ATOMIC_RELEASE);
  }
  CHECK_EQ(sum, 3210);
}

int main() {
  RUN(test_locks);
  RUN_FOR(test_ordered, 1, 2);
  RUN_FOR(test_spin_loops, 0, 3);
  return failures != 0;
}
