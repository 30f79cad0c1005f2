// Teams outnumber the records many times over, so each record is reused. On AMD, clang ignores
// the option, and only the largest grids of league_reductions.c reuse records.
// flags: -fopenmp-cuda-teams-reduction-recs-num=3
#include "support/check.h"

static void test_spmd(int teams) {
  long sum = 0, n = teams * 40;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(35)                 \
    reduction(+ : sum)
  for (long k = 0; k < n; k++)
    sum += k;
  CHECK_EQ(sum, n * (n - 1) / 2);
}

static void test_generic(int teams) {
  int sum = 0;
#pragma omp target teams num_teams(teams) thread_limit(1) reduction(+ : sum)
  sum += opaque(omp_get_team_num() + 1);
  CHECK_EQ(sum, teams * (teams + 1) / 2);
}

static void test_generic_spmd(int teams) {
  int sum = 0;
#pragma omp target teams distribute num_teams(teams) thread_limit(66) reduction(+ : sum)
  for (int row = 0; row < teams; row++)
#pragma omp parallel for reduction(+ : sum)
    for (int k = 0; k < 70; k++)
      sum += row;
  CHECK_EQ(sum, 70 * teams * (teams - 1) / 2);
}

// The terms differ so widely in size that any change of order changes the sum.
static double rounded_sum(int teams) {
  double sum = 0;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(35)                 \
    reduction(+ : sum)
  for (int k = 0; k < teams * 35; k++)
    sum += (k % 3 ? 1.0 : -2.0) * (1L << k * 7 % 50) / (k + 3);
  return sum;
}

static void test_sums_repeat(int teams) {
  double first = rounded_sum(teams);
  CHECK(first != 0);
  for (int again = 0; again < 4; again++)
    CHECK(rounded_sum(teams) == first);
}

int main(void) {
  RUN_FOR(test_spmd, 2, 3, 4, 7, 50);
  RUN_FOR(test_generic, 3, 4, 50);
  RUN_FOR(test_generic_spmd, 4, 20);
  RUN_FOR(test_sums_repeat, 3, 23);
  return failures != 0;
}
