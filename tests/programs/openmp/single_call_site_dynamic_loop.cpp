// OpenMPOpt optimises a runtime function most aggressively when it has a single call site.
// llvm-fails: its dynamic loops race on a shared pointer
#include "support/check.h"

static int count_halvings(unsigned value) {
  int count = 0;
  for (; value > 1; value /= 2)
    count++;
  return count;
}

static void test_each_iteration_runs_once(int n) {
  int counts[1000] = {};
#pragma omp target teams distribute parallel for schedule(dynamic) num_teams(2) map(counts)
  for (int i = 0; i < n; i++)
    counts[i] += count_halvings(i);
  for (int i = 0; i < n; i++)
    CHECK_EQ(counts[i], count_halvings(i));
}

int main() {
  RUN_FOR(test_each_iteration_runs_once, 100, 1000);
  return failures != 0;
}
