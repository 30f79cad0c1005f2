// Each map of a construct is copied in its own direction, although it lies within an earlier one.
// needs-passes: libomptarget copies only the entry that holds the sole reference
// levels: 2
#include "../openmp/support/check.h"

enum { COUNT = 400 };

struct Solver {
  double *values;
  double total;
  int count;
  void add_values() {
#pragma omp target teams distribute parallel for map(to : values[ : count]) reduction(+ : total)
    for (int i = 0; i < count; i++)
      total += values[i];
  }
};

static void increment(double *input, double *output) {
#pragma omp target teams distribute parallel for map(to : input[ : COUNT]) map(from : output[ : COUNT])
  for (int i = 0; i < COUNT; i++)
    output[i] = input[i] + 1;
}

static void increment_in_data_region(double *input, double *output) {
#pragma omp target data map(to : input[ : COUNT]) map(from : output[ : COUNT])
  increment(input, output);
}

int main() {
  static double values[COUNT] = {5};
  increment(values, values);
  CHECK_EQ(values[0], 6);
  increment_in_data_region(values, values);
  CHECK_EQ(values[0], 7);
  Solver solver{values, 1, COUNT};
  solver.add_values();
  CHECK_EQ(solver.total, 1 + 5 + 2 * COUNT);
#pragma omp target data map(to : values)
  increment(values, values);
  // Present data is not copied back.
  CHECK_EQ(values[0], 7);
  return failures != 0;
}
