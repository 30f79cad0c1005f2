// Constructs whose kernel is in another translation unit, and so invisible to the optimiser.
#include <omp.h>

#include "orphans.h"

#pragma omp begin declare target
RegionState get_region_state(void) {
  return (RegionState){omp_get_level(), omp_get_thread_num(), omp_get_num_threads(),
                       omp_get_max_threads()};
}

void run_worksharing(TeamResults *results) {
#pragma omp for schedule(static, 2) nowait
  for (int k = 0; k < TRIP_COUNT; k++)
    results->first[k] += k;
#pragma omp barrier
#pragma omp for schedule(dynamic, 3)
  for (int k = 0; k < TRIP_COUNT; k++)
    results->second[k] += results->first[TRIP_COUNT - 1 - k];
#pragma omp single
#pragma omp task
  results->singles++;
#pragma omp critical
  results->members++;
}

long sum_in_a_region(int n, int *size) {
  long sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(50)
  for (int k = 0; k < n; k++) {
    sum += k;
    if (k == 0)
      *size = omp_get_num_threads();
  }
  return sum;
}

void visit_over_teams(int *hits, int n) {
#pragma omp distribute parallel for
  for (int k = 0; k < n; k++)
    hits[k]++;
}
#pragma omp end declare target

// A kernel of this unit's own, which shares the runtime's state with the other's.
int count_members(int threads) {
  int members = 0;
#pragma omp target parallel num_threads(threads) reduction(+ : members) map(members)
  {
    RegionState state = get_region_state();
    members += state.level;
  }
  return members;
}
