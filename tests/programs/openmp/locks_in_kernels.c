// Locks in each kind of memory, and in each part of a kernel.
// llvm-fails: it has no nestable locks
#include "support/check.h"

#pragma omp begin declare target
omp_lock_t device_lock;
omp_nest_lock_t device_nest_lock;

static void add_under_lock(long *total, int amount) {
  omp_set_lock(&device_lock);
  *total += amount;
  omp_unset_lock(&device_lock);
}
#pragma omp end declare target

static void test_in_serial_code(int teams) {
  long total = 0;
#pragma omp target teams distribute num_teams(teams) map(total)
  for (int k = 0; k < teams; k++) {
    int sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int j = 0; j < 10; j++)
      sum += j;
    add_under_lock(&total, sum);
  }
  CHECK_EQ(total, 45 * teams);
}

static void test_in_a_combined_loop(int threads) {
  long total = 0, sum = 0;
  int last = -1;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(threads)                \
    reduction(+ : sum) lastprivate(last) map(total, last)
  for (int k = 0; k < 150; k++) {
    omp_set_nest_lock(&device_nest_lock);
    total += k;
    omp_unset_nest_lock(&device_nest_lock);
    sum += last = k;
  }
  CHECK_EQ(total, 11175);
  CHECK_EQ(sum, 11175);
  CHECK_EQ(last, 149);
}

static void test_behind_a_pointer(int threads) {
  long total = 0;
#pragma omp target parallel for num_threads(threads) map(total)
  for (int k = 0; k < 70; k++) {
    void (*volatile add)(long *, int) = add_under_lock;
    add(&total, 1);
  }
  CHECK_EQ(total, 70);
}

static void test_in_a_task(int threads) {
  long total = 0;
#pragma omp target parallel for num_threads(threads) map(total)
  for (int k = 0; k < 70; k++)
#pragma omp task shared(total)
    add_under_lock(&total, 1);
  CHECK_EQ(total, 70);
}

static void test_one_for_each_bin(void) {
  omp_lock_t locks[5];
  int bins[5] = {0};
#pragma omp target data map(alloc : locks)
  {
#pragma omp target teams distribute parallel for
    for (int k = 0; k < 5; k++)
      omp_init_lock(&locks[k]);
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(50) map(bins)
    for (int k = 0; k < 200; k++) {
      omp_set_lock(&locks[k % 5]);
      bins[k % 5]++;
      omp_unset_lock(&locks[k % 5]);
    }
  }
  for (int k = 0; k < 5; k++)
    CHECK_EQ(bins[k], 40);
}

static void test_on_a_threads_own_stack(void) {
  int runs = 0;
#pragma omp target parallel for num_threads(4) map(runs)
  for (int k = 0; k < 4; k++) {
    omp_lock_t lock;
    omp_nest_lock_t nest_lock;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest_lock);
    omp_set_lock(&lock);
    omp_unset_lock(&lock);
    omp_set_nest_lock(&nest_lock);
    if (omp_test_lock(&lock) && omp_test_nest_lock(&nest_lock) == 2)
      COUNT(runs);
  }
  CHECK_EQ(runs, 4);
}

// A task owns a lock, not the thread that runs it.
static void test_other_tasks_of_the_same_thread(void) {
  int in_task = -1, in_region = -1;
#pragma omp target map(in_task, in_region)
  {
    omp_set_nest_lock(&device_nest_lock);
#pragma omp task if (0) shared(in_task)
    in_task = omp_test_nest_lock(&device_nest_lock);
#pragma omp parallel if (0)
    in_region = omp_test_nest_lock(&device_nest_lock);
    omp_unset_nest_lock(&device_nest_lock);
  }
  CHECK_EQ(in_task, 0);
  CHECK_EQ(in_region, 0);
}

int main(void) {
#pragma omp target
  {
    omp_init_lock(&device_lock);
    omp_init_nest_lock(&device_nest_lock);
  }
  RUN_FOR(test_in_serial_code, 1, 7);
  RUN_FOR(test_in_a_combined_loop, 1, 40);
  RUN_FOR(test_behind_a_pointer, 70);
  RUN_FOR(test_in_a_task, 70);
  RUN(test_one_for_each_bin);
  RUN(test_on_a_threads_own_stack);
  RUN(test_other_tasks_of_the_same_thread);
  return failures != 0;
}
