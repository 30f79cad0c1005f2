// Tasks construct and destroy their private objects exactly once.
// llvm-fails: it has no task reductions
#include "support/check.h"

#pragma omp begin declare target
int made, destroyed;

struct Tracked {
  int value;
  Tracked(int value = 0) : value(value) { COUNT(made); }
  Tracked(const Tracked &other) : Tracked(other.value) {}
  Tracked &operator=(const Tracked &) = default;
  ~Tracked() {
    CHECK(value >= 0);
    value = opaque(-1);
    COUNT(destroyed);
  }
};

#pragma omp end declare target

#pragma omp declare reduction(+ : Tracked : omp_out.value += omp_in.value)

static void expect_balance(int fewest) {
#pragma omp target update from(made, destroyed)
  CHECK(made >= fewest);
  CHECK_EQ(destroyed, made);
  made = destroyed = 0;
#pragma omp target update to(made, destroyed)
}

static void test_tasks(int threads) {
#pragma omp target parallel num_threads(threads)
  {
    Tracked original(5);
#pragma omp task firstprivate(original)
    CHECK_EQ(original.value++, 5);
#pragma omp task firstprivate(original) if (0)
    CHECK_EQ(original.value++, 5);
#pragma omp task firstprivate(original) untied
    {
#pragma omp taskyield
      CHECK_EQ(original.value++, 5);
    }
#pragma omp taskwait
  }
  expect_balance(4 * threads);
}

static void test_taskloops(int n) {
  int result = -1;
#pragma omp target map(result)
  {
    Tracked first(5), last(0);
#pragma omp taskloop firstprivate(first) lastprivate(last) grainsize(strict : 2)
    for (int k = 0; k < n; k++) {
      CHECK_EQ(first.value++, 5 + k % 2);
      last.value = k + 1;
    }
    result = n ? last.value : 0;
  }
  CHECK_EQ(result, n);
  expect_balance(2 + n);
}

static void test_task_reduction(void) {
  int result = 0;
#pragma omp target map(result)
  {
    Tracked sum(1);
#pragma omp taskgroup task_reduction(+ : sum)
    for (int k = 1; k <= 4; k++)
#pragma omp task in_reduction(+ : sum)
      sum.value += k;
    result = sum.value;
  }
  CHECK_EQ(result, 11);
  expect_balance(1);
}

static void test_large_private_data(int threads) {
  int runs = 0;
#pragma omp target parallel num_threads(threads) map(runs)
  {
    struct {
      long values[200];
    } block;
    block.values[0] = block.values[199] = omp_get_thread_num();
#pragma omp task firstprivate(block)
    if (block.values[0] == block.values[199])
      COUNT(runs);
  }
  CHECK_EQ(runs, threads);
}

int main() {
  RUN_FOR(test_tasks, 1, 70);
  RUN_FOR(test_taskloops, 0, 1, 7);
  RUN(test_task_reduction);
  RUN_FOR(test_large_private_data, 1, 40);
  return failures != 0;
}
