// Conforming code that reaches the runtime through uncommon code paths.
// llvm-fails: it has no __kmpc_copyprivate
#include "support/check.h"

#pragma omp begin declare target
struct Guard {
  int &count;
  ~Guard() { COUNT(count); }
};

// Assignment must go through the operator.
struct Text {
  char letter = '-';
  int assignments = 0;
  Text &operator=(const Text &other) {
    letter = other.letter;
    assignments++;
    return *this;
  }
};

__attribute__((noinline)) void call_barrier() {
#pragma omp barrier
}
#pragma omp end declare target

// With a destructor pending, clang may query the thread's number again.
static void test_nested_region_under_a_destructor(int threads) {
  int destroyed = 0, inner = 0;
#pragma omp target parallel num_threads(threads) map(destroyed, inner)
  {
    Guard guard{destroyed};
    int me = omp_get_thread_num();
    if (opaque(me) % 2 == 0)
#pragma omp parallel num_threads(1)
      if (omp_get_level() == 2 && omp_get_ancestor_thread_num(1) == me)
        COUNT(inner);
  }
  CHECK_EQ(destroyed, threads);
  CHECK_EQ(inner, (threads + 1) / 2);
}

static void test_nested_regions_in_lambdas_and_tasks(int threads) {
  int inner = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(threads) map(inner)
  for (int k = 0; k < 50; k++) {
    int me = omp_get_thread_num();
    [&] {
#pragma omp parallel num_threads(1)
      if (omp_get_level() == 2 && omp_get_ancestor_thread_num(1) == me)
        COUNT(inner);
    }();
#pragma omp taskloop untied shared(inner)
    for (int j = 0; j < k % 2; j++)
#pragma omp parallel num_threads(1)
      if (omp_get_level() == 2 + j)
        COUNT(inner);
  }
  CHECK_EQ(inner, 75);
}

static void test_copyprivate_of_an_object(int threads) {
  int copies = 0;
#pragma omp target parallel num_threads(threads) map(copies)
  {
    Text text;
#pragma omp single copyprivate(text)
    text.letter = 'a', text.assignments = 1;
    if (text.letter == 'a' && text.assignments == 1)
      COUNT(copies);
  }
  CHECK_EQ(copies, threads);
}

// It is one construct, so the threads agree on the barriers that they reach.
static void test_one_barrier_from_two_calls() {
  int slots[128], runs = 0;
#pragma omp target parallel num_threads(128) map(alloc : slots) map(runs)
  {
    int me = omp_get_thread_num();
    if (me < 64) {
      slots[me] = opaque(me);
      call_barrier();
      CHECK_EQ(slots[me + 64], -me - 64);
    } else {
      slots[me] = -me;
      call_barrier();
      CHECK_EQ(opaque(slots[me - 64]), me - 64);
    }
    COUNT(runs);
  }
  CHECK_EQ(runs, 128);
}

static void test_conditional_lastprivate(int threads) {
  int last = -1;
#pragma omp target parallel for num_threads(threads) lastprivate(conditional : last) map(last)
  for (int k = 0; k < 100; k++)
    if (k % 7 == 3)
      last = k;
  CHECK_EQ(last, 94);
}

static void test_range_for_over_teams() {
  int values[150] = {};
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(40) map(values)
  for (int &value : values)
    value++;
  for (int value : values)
    CHECK_EQ(value, 1);
}

int main() {
  RUN_FOR(test_nested_region_under_a_destructor, 1, 70);
  RUN_FOR(test_nested_regions_in_lambdas_and_tasks, 1, 20);
  RUN_FOR(test_conditional_lastprivate, 1, 40);
  RUN(test_range_for_over_teams);
  RUN_FOR(test_copyprivate_of_an_object, 1, 70);
  RUN(test_one_barrier_from_two_calls);
  return failures != 0;
}
