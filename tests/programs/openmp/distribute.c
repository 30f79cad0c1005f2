// Loops over teams: which team runs what, and the forms whose generated code differs.
// llvm-fails: its largest chunks overflow, and its dynamic loops race on a shared pointer
#include "support/check.h"

enum { N = 523, TEAMS = 3 };

#pragma omp begin declare target
struct {
  int hits[N], team[N], value[N];
} seen;
#pragma omp end declare target

#define VISIT(k) (COUNT(seen.hits[k]), seen.team[k] = omp_get_team_num())

static void expect_visits(int n) {
#pragma omp target update from(seen)
  for (int k = 0; k < N; k++)
    CHECK_EQ(seen.hits[k], k < n);
  CLEAR(seen.hits);
#pragma omp target update to(seen)
}

static void expect_round_robin(int chunk) {
  expect_visits(N);
  for (int k = 0; k < N; k++)
    CHECK_EQ(seen.team[k], k / chunk % TEAMS);
}

// The host shrinks the block for a short loop, below the size that the compiler assumed.
static void test_default_launch(int n) {
#pragma omp target teams distribute parallel for
  for (int k = 0; k < n; k++)
    VISIT(k);
  expect_visits(n);
}

static void test_odd_blocks(int threads) {
#pragma omp target teams distribute parallel for simd num_teams(TEAMS) thread_limit(threads)
  for (unsigned long k = 0; k < N; k++)
    VISIT(k);
  expect_visits(N);
}

static void test_chunks_are_assigned_round_robin(int chunk) {
#pragma omp target teams distribute parallel for num_teams(TEAMS) thread_limit(40)                 \
    dist_schedule(static, chunk)
  for (int k = 0; k < N; k++)
    VISIT(k);
  expect_round_robin(chunk);
#pragma omp target teams distribute num_teams(TEAMS) thread_limit(1) dist_schedule(static, chunk)
  for (unsigned k = 0; k < N; k++)
    VISIT(k);
  expect_round_robin(chunk);
}

static void test_one_block_each(int n) {
#pragma omp target teams distribute num_teams(TEAMS) thread_limit(1) dist_schedule(static)
  for (long k = 0; k < n; k++)
    VISIT(k);
  expect_visits(n);
  int changes = 0;
  for (int k = 1; k < n; k++)
    changes += seen.team[k] != seen.team[k - 1];
  CHECK(changes < TEAMS);
}

// The inner loop must stay within its team's chunk, which is not a multiple of its own.
static void test_inner_schedules(int chunk) {
#pragma omp target teams distribute parallel for num_teams(TEAMS) thread_limit(9)                  \
    dist_schedule(static, 100) schedule(static)
  for (int k = 0; k < N; k++)
    VISIT(k);
  expect_round_robin(100);
#pragma omp target teams distribute parallel for num_teams(TEAMS) thread_limit(9)                  \
    dist_schedule(static, 100) schedule(static, chunk)
  for (int k = 0; k < N; k++)
    VISIT(k);
  expect_round_robin(100);
#pragma omp target teams distribute parallel for num_teams(TEAMS) thread_limit(35)                 \
    dist_schedule(static, 100) schedule(guided, chunk)
  for (long k = 0; k < N; k++)
    VISIT(k);
  expect_round_robin(100);
}

// Each chunk is a new region, with new copies. A loop that ran on past its chunk would count up.
static void test_firstprivate_is_fresh_in_each_chunk(void) {
  int count = 0;
#pragma omp target teams num_teams(2) thread_limit(128)
#pragma omp distribute parallel for dist_schedule(static, 128) schedule(static, 1)                 \
    firstprivate(count)
  for (int k = 0; k < N; k++) {
    VISIT(k);
    seen.value[k] = count++ - k % 128 / omp_get_num_threads();
  }
  expect_visits(N);
  for (int k = 0; k < N; k++)
    CHECK_EQ(seen.value[k], 0);
}

static void test_distribute_simd(int teams) {
#pragma omp target teams distribute simd num_teams(teams)
  for (int k = 0; k < N; k++)
    VISIT(k);
  expect_visits(N);
}

static void test_loop_construct(void) {
#pragma omp target teams loop collapse(2) num_teams(TEAMS)
  for (int i = 0; i < 20; i++)
    for (int j = 0; j < 25; j++)
      seen.hits[i * 25 + j]++;
  expect_visits(500);
#pragma omp target parallel loop num_threads(37)
  for (int k = 0; k < N; k++)
    seen.hits[k]++;
  expect_visits(N);
}

static void test_fewer_threads_than_the_block(int threads) {
#pragma omp target teams num_teams(TEAMS) thread_limit(96)
#pragma omp distribute parallel for num_threads(threads) if (threads != 2)
  for (int k = 0; k < N; k++) {
    CHECK(omp_get_num_threads() <= (threads == 2 ? 1 : threads));
    VISIT(k);
  }
  expect_visits(N);
}

// A team's second loop reads what other threads of the team wrote in its first.
static void test_two_loops_in_one_kernel(int threads) {
#pragma omp target teams num_teams(TEAMS) thread_limit(threads)
  {
#pragma omp distribute parallel for dist_schedule(static, 100)
    for (int k = 0; k < 500; k++)
      seen.value[k] = k + threads;
#pragma omp distribute parallel for dist_schedule(static, 100)
    for (int k = 0; k < 500; k++) {
      int mirror = k / 100 * 100 + 99 - k % 100;
      CHECK_EQ(seen.value[mirror], mirror + threads);
      VISIT(k);
    }
  }
  expect_visits(500);
}

int main(void) {
  RUN_FOR(test_default_launch, 0, 1, 10, 33, N);
  RUN_FOR(test_odd_blocks, 1, 31, 65, 1000);
  RUN_FOR(test_chunks_are_assigned_round_robin, 1, 40, 41, 200, 1 << 30, 2147483647);
  RUN_FOR(test_one_block_each, 1, 2, 4, N);
  RUN_FOR(test_inner_schedules, 1, 5, 50);
  RUN(test_firstprivate_is_fresh_in_each_chunk);
  RUN_FOR(test_distribute_simd, 1, 7);
  RUN(test_loop_construct);
  RUN_FOR(test_fewer_threads_than_the_block, 1, 2, 5, 65);
  RUN_FOR(test_two_loops_in_one_kernel, 33, 100);
  return failures != 0;
}
