// Conforming code that OpenMPOpt miscompiles.
// needs-passes: these are OpenMPOpt's bugs
#include "../openmp/support/check.h"

typedef struct {
  double minimum, maximum;
  long sum;
} Statistics;

#pragma omp begin declare target
static Statistics merge_statistics(Statistics left, Statistics right) {
  return (Statistics){MIN(left.minimum, right.minimum), -MIN(-left.maximum, -right.maximum),
                      left.sum + right.sum};
}

// Each level of the recursion has its own `total`, which its region shares.
static int sum_recursively(int depth) {
  int total = depth;
  int inner_total = depth > 0 ? sum_recursively(depth - 1) : 0;
#pragma omp parallel num_threads(4)
  COUNT(total);
  return total + inner_total;
}
#pragma omp end declare target

#pragma omp declare reduction(merge : Statistics : omp_out = merge_statistics(omp_out, omp_in))    \
    initializer(omp_priv = (Statistics){1e9, -1e9, 0})

static void check_combiner_with_struct_values(void) {
  Statistics statistics = {1e9, -1e9, 0};
#pragma omp target teams distribute parallel for num_teams(3) reduction(merge : statistics)
  for (int i = 0; i < 1000; i++)
    statistics = merge_statistics(statistics, (Statistics){i + 5, i + 5, i});
  CHECK_EQ(statistics.minimum, 5);
  CHECK_EQ(statistics.maximum, 1004);
  CHECK_EQ(statistics.sum, 499500);
}

static void check_globalized_variable_under_recursion(int depth) {
#pragma omp target
  CHECK_EQ(sum_recursively(depth), depth * (depth + 1) / 2 + 4 * (depth + 1));
}

static void check_in_final_around_undeferred_task(void) {
#pragma omp target
  {
    int is_final_before = omp_in_final(), is_final_inside = 0;
#pragma omp task if (0) final(1) shared(is_final_inside)
    is_final_inside = omp_in_final();
    CHECK_EQ(is_final_before, 0);
    CHECK_EQ(is_final_inside, 1);
    CHECK_EQ(omp_in_final(), 0);
  }
}

int main(void) {
  RUN(check_combiner_with_struct_values);
  RUN_FOR(check_globalized_variable_under_recursion, 0, 3);
  RUN(check_in_final_around_undeferred_task);
  return failures;
}
