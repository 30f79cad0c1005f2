// Loops that clang declares independent, although their iterations update one reduction variable.
// llvm-fails: vectorization loses updates
// levels: 2
#include "support/check.h"

static unsigned hash(unsigned value) {
  value = value * 2654435761u + 12345u;
  return value ^ value >> 15;
}

static void test_simd_histogram(void) {
  int counts[3] = {0}, bins[64] = {0};
#pragma omp target map(counts) map(to : bins)
#pragma omp simd simdlen(4) reduction(+ : counts[0 : 3])
  for (int index = 0; index < 64; index++)
    counts[bins[index]]++;
  CHECK_EQ(counts[0], 64);
}

static void test_dynamic_histogram(void) {
  unsigned counts[5] = {0};
#pragma omp target parallel for schedule(dynamic, 64) reduction(+ : counts[0 : 5])
  for (int index = 0; index < 640; index++)
    counts[hash(hash(hash(index))) % 5]++;
  CHECK_EQ(counts[0] + counts[1] + counts[2] + counts[3] + counts[4], 640);
}

int main(void) {
  RUN(test_simd_histogram);
  RUN(test_dynamic_histogram);
  return failures != 0;
}
