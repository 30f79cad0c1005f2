// A kernel with a reduction still links when 40 KiB of its shared memory is the program's own.
#include <omp.h>

enum { TEAM_COUNT = 4, LENGTH = 40 * 1024 / sizeof(double) };

int main(void) {
  double sum = 0;
#pragma omp target teams num_teams(TEAM_COUNT) reduction(+ : sum)
  {
    double tile[LENGTH];
#pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)
#pragma omp parallel for
    for (int i = 0; i < LENGTH; i++)
      tile[i] = 1;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < LENGTH; i++)
      sum += tile[LENGTH - 1 - i];
  }
  return sum != TEAM_COUNT * LENGTH;
}
