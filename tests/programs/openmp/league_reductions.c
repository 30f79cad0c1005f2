// Reductions across teams, from each kind of kernel.
// llvm-fails: its largest chunks overflow
#include "support/check.h"

static long get_triangular_number(long n) { return n * (n - 1) / 2; }

// The host gives a launch 1024 records, and the default grid has more teams than that.
static void test_spmd(int teams) {
  long sum = 7, n = teams * 3L + 1;
  int low = 1 << 30;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(3)                  \
    reduction(+ : sum) reduction(min : low)
  for (long k = 0; k < n; k++) {
    sum += k;
    low = MIN(low, (int)(n + 5 - k));
  }
  CHECK_EQ(sum, 7 + get_triangular_number(n));
  CHECK_EQ(low, 6);
}

static void test_generic(int teams) {
  long sum = 7;
#pragma omp target teams distribute num_teams(teams) thread_limit(2) reduction(+ : sum)
  for (int k = 0; k < 2 * teams; k++)
    sum += opaque(k);
  CHECK_EQ(sum, 7 + get_triangular_number(2 * teams));
}

// Once optimised, all threads but the first have left before the reduction.
static void test_without_a_region(int teams) {
  long sum = 7;
#pragma omp target teams distribute num_teams(teams) thread_limit(70) reduction(+ : sum)
  for (int k = 0; k < 2 * teams; k++)
    sum += k;
  CHECK_EQ(sum, 7 + get_triangular_number(2 * teams));
}

// Once optimised, all threads reach the reduction with the same variable.
static void test_by_rows(int threads) {
  long sum = 7;
#pragma omp target teams distribute num_teams(5) thread_limit(threads) reduction(+ : sum)
  for (int row = 0; row < 7; row++)
#pragma omp parallel for reduction(+ : sum)
    for (int k = 0; k < 50; k++)
      sum += row * 50 + k;
  CHECK_EQ(sum, 7 + get_triangular_number(350));
}

static void test_more_teams_than_work(int threads) {
  int high = -100;
#pragma omp target teams distribute parallel for num_teams(7) thread_limit(threads)                \
    reduction(max : high)
  for (int k = 0; k < 2; k++)
    high = k - 50 > high ? k - 50 : high;
  CHECK_EQ(high, -49);
}

static void test_empty_loop(int n) {
  long product = 9;
#pragma omp target teams distribute parallel for num_teams(3) reduction(* : product)
  for (int k = 0; k < n; k++)
    product *= 2;
  CHECK_EQ(product, 9 << n);
}

static void test_chunks_above_the_block_size(int chunk) {
  long sum = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(40)                     \
    dist_schedule(static, chunk) reduction(+ : sum)
  for (int k = 0; k < 700; k++)
    sum += k;
  CHECK_EQ(sum, get_triangular_number(700));
}

static void test_one_block_of_the_loop_each(int threads) {
  long sum = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(threads)                \
    dist_schedule(static) schedule(static) reduction(+ : sum)
  for (unsigned k = 0; k < 500; k++)
    sum += k;
  CHECK_EQ(sum, get_triangular_number(500));
}

static void test_region_of_part_of_the_block(int threads) {
  long sum = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(96)                     \
    num_threads(threads) if (parallel : threads > 1) reduction(+ : sum)
  for (int k = 0; k < 300; k++)
    sum += k;
  CHECK_EQ(sum, get_triangular_number(300));
}

static void test_one_thread_per_team(void) {
  long sum = 0;
#pragma omp target teams distribute simd num_teams(5) reduction(+ : sum)
  for (int k = 0; k < 300; k++)
    sum += k;
  CHECK_EQ(sum, get_triangular_number(300));
}

// A sum over teams of each team's maximum: the inner results must not simply be added.
static void test_operators_that_differ(int threads) {
  int sum = 0;
#pragma omp target teams num_teams(4) thread_limit(threads) reduction(+ : sum)
#pragma omp distribute parallel for dist_schedule(static, 100) reduction(max : sum)
  for (int k = 0; k < 400; k++)
    sum = k > sum ? k : sum;
  CHECK_EQ(sum, 99 + 199 + 299 + 399);
}

// Three variables for so many threads exceed the scratch slots, so each warp keeps its partial.
static void test_many_chunks_of_a_large_team(int threads) {
  unsigned long n = 7 * threads + 5, sum = 0, odd = 0, high = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(threads)                \
    reduction(+ : sum, odd) reduction(max : high)
  for (unsigned long k = 0; k < n; k++) {
    sum += k;
    odd += k % 2;
    high = k % 300 > high ? k % 300 : high;
  }
  CHECK_EQ(sum, get_triangular_number(n));
  CHECK_EQ(odd, n / 2);
  CHECK_EQ(high, 299);
}

int main(void) {
  RUN_FOR(test_spmd, 1, 2, 33, 1025, 2100);
  RUN_FOR(test_generic, 1, 33, 1030);
  RUN_FOR(test_without_a_region, 1, 67);
  RUN_FOR(test_by_rows, 1, 33, 100);
  RUN_FOR(test_more_teams_than_work, 1, 65);
  RUN_FOR(test_empty_loop, 0, 1);
  RUN_FOR(test_chunks_above_the_block_size, 1, 39, 41, 300, 2147483647);
  RUN_FOR(test_one_block_of_the_loop_each, 5, 65);
  RUN_FOR(test_region_of_part_of_the_block, 1, 5, 65);
  RUN(test_one_thread_per_team);
  RUN_FOR(test_operators_that_differ, 1, 33, 128);
  RUN_FOR(test_many_chunks_of_a_large_team, 128, 421);
  return failures != 0;
}
