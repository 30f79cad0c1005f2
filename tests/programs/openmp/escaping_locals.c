// Globalized variables (locals whose address escapes) are aligned, distinct, and always allocated.
#include "support/check.h"

#pragma omp begin declare target
__attribute__((noinline, optnone)) static void fill(int *values, int n, int tag) {
  CHECK_EQ((unsigned long)values % _Alignof(int), 0);
  values[0] = values[n / 2] = values[n - 1] = tag;
}

__attribute__((noinline, optnone)) static void expect(int *values, int n, int tag) {
  CHECK(values[0] == tag && values[n / 2] == tag && values[n - 1] == tag);
}

__attribute__((noinline)) static int recurse(int depth, int tag) {
  _Alignas(16) int values[25];
  char odd[3];
  CHECK_EQ(opaque((long)values) % 16, 0);
  odd[opaque(1)] = depth;
  fill(values, 25, tag + depth);
  int reached = depth ? recurse(depth - 1, tag) + 1 : 0;
  expect(values, 25, tag + depth);
  CHECK_EQ(odd[opaque(1)], depth);
  return reached;
}

// OpenMPOpt would give all levels of the recursion one copy of each variable.
__attribute__((noinline, optnone)) static int share_with_a_region(int depth) {
  int values[300], sum = 0;
#pragma omp parallel for num_threads(40)
  for (int k = 0; k < 300; k += 7)
    values[k] = k + depth;
  int below = depth ? share_with_a_region(depth - 1) : 0;
  for (int k = 0; k < 300; k += 7)
    sum += values[k] - k;
  return sum + below;
}
#pragma omp end declare target

// Neighbouring lanes allocate different sizes, whose total exceeds shared memory.
static void test_every_thread_at_its_own_depth(int threads) {
  int total = 0, expected = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(threads)                \
    reduction(+ : total)
  for (int k = 0; k < 2 * threads; k++)
    total += recurse(k % 5, k * 100) + recurse(k % 2, k * 100 + 50);
  for (int k = 0; k < 2 * threads; k++)
    expected += k % 5 + k % 2;
  CHECK_EQ(total, expected);
}

static void test_serial_code_overflows_and_returns(int depth) {
  int sums[2] = {0};
#pragma omp target map(sums)
  for (int again = 0; again < 2; again++)
    sums[again] = share_with_a_region(depth);
  CHECK_EQ(sums[0], 43 * depth * (depth + 1) / 2);
  CHECK_EQ(sums[1], sums[0]);
}

// The main thread's locals stay intact while it and the workers allocate their own.
static void test_serial_and_parallel_together(int threads) {
  int runs = 0;
#pragma omp target teams num_teams(2) thread_limit(threads) map(runs)
  {
    int outer[9];
    fill(outer, 9, -1);
#pragma omp parallel
    {
      CHECK_EQ(recurse(2, omp_get_thread_num() * 10), 2);
      expect(outer, 9, -1);
    }
    expect(outer, 9, -1);
    COUNT(runs);
  }
  CHECK_EQ(runs, 2);
}

#pragma omp begin declare target
static void read_a_neighbours(int **published) {
  int me = omp_get_thread_num(), next = (me + 1) % omp_get_num_threads(), own = me * 3;
  published[me] = &own;
#pragma omp barrier
  CHECK_EQ(*published[next], next * 3);
#pragma omp barrier
}
#pragma omp end declare target

static void test_one_thread_reads_anothers(int threads) {
  int *published[128], runs = 0;
#pragma omp target parallel num_threads(threads) map(alloc : published) map(runs)
  {
    read_a_neighbours(published);
    COUNT(runs);
  }
  CHECK_EQ(runs, threads);
}

int main(void) {
  RUN_FOR(test_every_thread_at_its_own_depth, 1, 33, 200);
  RUN_FOR(test_serial_code_overflows_and_returns, 1, 12);
  RUN_FOR(test_serial_and_parallel_together, 1, 100);
  RUN_FOR(test_one_thread_reads_anothers, 2, 100);
  return failures != 0;
}
