#pragma once

enum { TRIP_COUNT = 90 };

typedef struct {
  int level, thread, size, max_threads;
} RegionState;

typedef struct {
  int first[TRIP_COUNT], second[TRIP_COUNT], singles, members;
} TeamResults;

#pragma omp begin declare target
RegionState get_region_state(void);
void run_worksharing(TeamResults *results);
long sum_in_a_region(int n, int *size);
void visit_over_teams(int *hits, int n);
#pragma omp end declare target

int count_members(int threads);
