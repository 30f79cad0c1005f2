// Under `requires unified_shared_memory`, a kernel uses the host's own memory, and the host uses that
// of `omp_target_alloc`.
// llvm-fails: its omp_target_alloc gives memory that only the device can access
#include <omp.h>
#include <stdlib.h>

#include "support/expect.h"

#pragma omp requires unified_shared_memory

static void fill_and_sum(int *values) {
  int sum = 0;
  values[0] = 50;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int k = 0; k < 100; k++)
    sum += values[k] = k ? k : values[0];
  EXPECT_EQ(sum, 5000);
  EXPECT_EQ(values[99], 99);
}

int main(void) {
  fill_and_sum(calloc(100, sizeof(int)));
  int device = omp_get_default_device();
  int *values = omp_target_alloc(100 * sizeof(int), device);
  fill_and_sum(values);
  omp_target_free(values, device);
  return failures != 0;
}
