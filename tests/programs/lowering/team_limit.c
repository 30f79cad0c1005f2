// OMP_NUM_TEAMS holds in kernels that never ask for the number of teams.
// env: OMP_NUM_TEAMS=3
// levels: 2
#include "../openmp/support/check.h"

enum { TEAM_LIMIT = 3, ROW_COUNT = 300 };

int main(int argument_count, char **arguments) {
  int team_count = 0, is_first = 1, sums[ROW_COUNT] = {0};
#pragma omp target teams distribute firstprivate(is_first) reduction(+ : team_count)
  for (int i = 0; i < ROW_COUNT; i++) {
    team_count += is_first;
    is_first = 0;
  }
  CHECK(team_count >= 1 && team_count <= TEAM_LIMIT);

  team_count = 0;
#pragma omp target teams distribute firstprivate(is_first) reduction(+ : team_count) map(sums)
  for (int i = 0; i < ROW_COUNT; i++) {
    team_count += is_first;
    is_first = 0;
    int sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int j = 0; j < 4 * argument_count; j++)
      sum += j;
    sums[i] = sum;
  }
  CHECK(team_count >= 1 && team_count <= TEAM_LIMIT);
  CHECK_EQ(sums[ROW_COUNT - 1], 6);
  report_check("team limit");
  return failures;
}
