// Each team runs a region once for each step of a serial loop whose counter the region reads.
// needs-passes: OpenMPOpt lets all threads load the counter while thread 0 stores it
#include <omp.h>

enum { TEAM_COUNT = 2, STEP_COUNT = 3, ROW_LENGTH = 256 };

int main(void) {
  int sums[TEAM_COUNT * ROW_LENGTH] = {0}, error_count = 0;
#pragma omp target teams num_teams(TEAM_COUNT) thread_limit(288) map(sums)
  {
    int *row = sums + omp_get_team_num() * ROW_LENGTH;
    for (int step = 0; step < STEP_COUNT; step++) {
#pragma omp parallel for
      for (int index = 0; index < ROW_LENGTH; index++)
        row[index] += step;
    }
  }
  for (int index = 0; index < TEAM_COUNT * ROW_LENGTH; index++)
    error_count += sums[index] != STEP_COUNT * (STEP_COUNT - 1) / 2;
  return error_count != 0;
}
