// Reductions over one flat loop of n elements.
#include "bench.h"

static void dot(int n) {
  double *a = make_random_values(n, 1), *b = make_random_values(n, 2), sum = 0;
#pragma omp target data map(to : a[:n], b[:n])
  while (should_repeat()) {
    sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++)
      sum += a[i] * b[i];
  }
  long double expected = 0;
  for (int i = 0; i < n; i++)
    expected += a[i] * b[i];
  check(sum, expected);
}

// Three variables, with different types and operators.
static void stats(int n) {
  double *a = make_random_values(n, 1), sum = 0, peak = 0;
  int above = 0;
#pragma omp target data map(to : a[:n])
  while (should_repeat()) {
    sum = peak = above = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum, above) reduction(max : peak)
    for (int i = 0; i < n; i++) {
      sum += a[i];
      peak = a[i] > peak ? a[i] : peak;
      above += a[i] > 1;
    }
  }
  long double expected_sum = 0;
  double expected_peak = 0;
  for (int i = 0; i < n; i++) {
    expected_sum += a[i];
    expected_peak = fmax(expected_peak, a[i]);
    above -= a[i] > 1;
  }
  check(sum, expected_sum);
  check(peak, expected_peak);
  check(above, 0);
}

struct indexed_value {
  double value;
  int index;
};

// By pointer, since clang 22 miscompiles such structs passed by value on NVIDIA.
static void keep_lower(struct indexed_value *a, const struct indexed_value *b) {
  if (b->value < a->value || (b->value == a->value && b->index < a->index))
    *a = *b;
}
#pragma omp declare reduction(lowest : struct indexed_value : keep_lower(&omp_out, &omp_in))       \
    initializer(omp_priv = {INFINITY, -1})

// A struct, with a reduction of the user's own.
static void argmin(int n) {
  double *a = make_random_values(n, 1);
  struct indexed_value none = {INFINITY, -1}, best = none, expected = none;
#pragma omp target data map(to : a[:n])
  while (should_repeat()) {
    best = none;
#pragma omp target teams distribute parallel for reduction(lowest : best)
    for (int i = 0; i < n; i++)
      keep_lower(&best, &(struct indexed_value){a[i], i});
  }
  for (int i = 0; i < n; i++)
    keep_lower(&expected, &(struct indexed_value){a[i], i});
  check(best.index, expected.index);
}

MAIN(BENCHMARK(dot), BENCHMARK(stats), BENCHMARK(argmin))
