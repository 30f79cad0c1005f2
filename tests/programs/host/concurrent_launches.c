// Host threads and `nowait` regions launch reductions at once, and map the same variables.
// llvm-fails: libomptarget copies a shared array back before all its kernels have ended
#include "../openmp/support/check.h"

enum { THREAD_COUNT = 16, ROUND_COUNT = 4, ITEM_COUNT = 96, ITEM_SUM = ITEM_COUNT * (ITEM_COUNT - 1) / 2 };

static int items[ITEM_COUNT];

static long add_items(int factor) {
  long sum = factor, weights[2] = {factor, factor};
#pragma omp target teams distribute parallel for reduction(+ : sum) num_teams(3) thread_limit(32) map(to : items)
  for (int i = 0; i < ITEM_COUNT; i++)
    sum += weights[i % 2] * items[i];
  return sum;
}

static void check_threads(void) {
  int thread_count = 0;
#pragma omp parallel num_threads(THREAD_COUNT) reduction(+ : thread_count)
  {
    thread_count++;
    for (int round = 0; round < ROUND_COUNT; round++)
      CHECK_EQ(add_items(omp_get_thread_num()), omp_get_thread_num() * (ITEM_SUM + 1));
  }
  CHECK_EQ(thread_count, THREAD_COUNT);
}

static void check_nowait(void) {
  long sums[THREAD_COUNT] = {0};
  for (int index = 0; index < THREAD_COUNT; index++) {
    long *sum = &sums[index];
#pragma omp target teams distribute parallel for reduction(+ : sum[0]) map(sum[0]) num_teams(3) thread_limit(32) nowait
    for (int i = 0; i < ITEM_COUNT; i++)
      sum[0] += index * i;
  }
#pragma omp taskwait
  for (int index = 0; index < THREAD_COUNT; index++)
    CHECK_EQ(sums[index], index * ITEM_SUM);
}

// Each thread updates its own element, so whoever unmaps the array last must copy all updates back.
static void check_shared_object(void) {
  int counts[THREAD_COUNT] = {0};
#pragma omp parallel for num_threads(THREAD_COUNT)
  for (int index = 0; index < THREAD_COUNT; index++)
    for (int round = 0; round < ROUND_COUNT; round++) {
#pragma omp target map(tofrom : counts)
      counts[index]++;
    }
  for (int index = 0; index < THREAD_COUNT; index++)
    CHECK_EQ(counts[index], ROUND_COUNT);
}

int main(void) {
  for (int i = 0; i < ITEM_COUNT; i++)
    items[i] = i;
  check_threads();
  report_check("threads");
  check_nowait();
  report_check("nowait");
  check_shared_object();
  report_check("shared object");
  return failures;
}
