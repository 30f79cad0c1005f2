// `scan` under each construct that allows it, with an original value, and for 0 and 1 iterations.
// needs-passes: clang's scan ignores the original value, and does not link for AMD
// With -g, clang crashes on the buffer of a scan.
// flags: -Wno-pass-failed -g0
#include "support/check.h"

enum { CAPACITY = 70, ORIGINAL = 5 };

typedef struct {
  int count;
  short maximum;
} Summary;
#pragma omp declare reduction(merge:Summary : omp_out.count += omp_in.count,                       \
                                  omp_out.maximum = omp_in.maximum > omp_out.maximum               \
                                                        ? omp_in.maximum                           \
                                                        : omp_out.maximum)                         \
    initializer(omp_priv = (Summary){0, 0})

// Iteration `index` adds `index + 1`.
static void check_sums(const long *sums, long total, int count, int is_inclusive) {
  for (int index = 0; index < count; index++)
    CHECK_EQ(sums[index], ORIGINAL + (index + is_inclusive) * (index + is_inclusive + 1) / 2);
  CHECK_EQ(total, ORIGINAL + count * (count + 1) / 2);
}

static void test_exclusive_parallel_for(int count) {
  long sums[CAPACITY], total = ORIGINAL;
#pragma omp target map(sums, total)
#pragma omp parallel for reduction(inscan, + : total)
  for (int index = 0; index < count; index++) {
    sums[index] = total;
#pragma omp scan exclusive(total)
    total += index + 1;
  }
  check_sums(sums, total, count, 0);
}

static void scan_two_variables(long *sums, long *total, long count) {
  long sum = *total;
  Summary summary = {1, 3};
#pragma omp parallel for simd reduction(inscan, + : sum) reduction(inscan, merge : summary)
  for (long index = 0; index < count; index++) {
    sum += index + 1;
    summary = (Summary){1, index};
#pragma omp scan inclusive(sum, summary)
    sums[index] = sum;
    CHECK(summary.count == index + 2 && summary.maximum == (index < 3 ? 3 : index));
  }
  CHECK_EQ(summary.count, count + 1);
  *total = sum;
}

static void test_inclusive_in_function(int count) {
  long sums[3][CAPACITY], totals[3] = {ORIGINAL, ORIGINAL, ORIGINAL};
#pragma omp target teams distribute map(sums, totals)
  for (int row = 0; row < 3; row++)
    scan_two_variables(sums[row], &totals[row], count);
  for (int row = 0; row < 3; row++)
    check_sums(sums[row], totals[row], count, 1);
}

static void test_separate_for(int count) {
  long sums[2][CAPACITY], first = ORIGINAL, second = ORIGINAL;
#pragma omp target parallel num_threads(40) map(sums, first, second)
  {
#pragma omp for reduction(inscan, + : first)
    for (int index = 0; index < count; index++) {
      sums[0][index] = first;
#pragma omp scan exclusive(first)
      first += index + 1;
    }
#pragma omp for simd reduction(inscan, + : second) nowait
    for (int index = 0; index < count; index++) {
      second += index + 1;
#pragma omp scan inclusive(second)
      sums[1][index] = second;
    }
  }
  check_sums(sums[0], first, count, 0);
  check_sums(sums[1], second, count, 1);
}

static void test_constant_trip_count(void) {
  long sums[2][CAPACITY], first = ORIGINAL, second = ORIGINAL;
  _Complex double point = 1;
#pragma omp target map(sums, first, second, point)
  {
#pragma omp parallel for reduction(inscan, + : first, point)
    for (int index = 0; index < CAPACITY; index++) {
      sums[0][index] = first;
#pragma omp scan exclusive(first, point)
      first += index + 1, point += 2;
    }
#pragma omp parallel
#pragma omp for reduction(inscan, + : second)
    for (int index = 0; index < CAPACITY; index++) {
      second += index + 1;
#pragma omp scan inclusive(second)
      sums[1][index] = second;
    }
  }
  check_sums(sums[0], first, CAPACITY, 0);
  check_sums(sums[1], second, CAPACITY, 1);
  CHECK(point == 1 + 2 * CAPACITY);
}

static void test_simd(int count) {
  long sums[2][CAPACITY], totals[2];
#pragma omp target map(sums, totals)
  {
    long first = ORIGINAL, second = ORIGINAL;
#pragma omp simd reduction(inscan, + : first)
    for (int index = 0; index < count; index++) {
      sums[0][index] = first;
#pragma omp scan exclusive(first)
      first += index + 1;
    }
#pragma omp simd reduction(inscan, + : second)
    for (int index = 0; index < count; index++) {
      second += index + 1;
#pragma omp scan inclusive(second)
      sums[1][index] = second;
    }
    totals[0] = first, totals[1] = second;
  }
  check_sums(sums[0], totals[0], count, 0);
  check_sums(sums[1], totals[1], count, 1);
}

int main(void) {
  RUN_FOR(test_exclusive_parallel_for, 0, 1, CAPACITY);
  RUN_FOR(test_inclusive_in_function, 0, 1, CAPACITY);
  RUN_FOR(test_separate_for, 0, 1, CAPACITY);
  RUN(test_constant_trip_count);
  RUN_FOR(test_simd, 0, 1, CAPACITY);
  return failures != 0;
}
