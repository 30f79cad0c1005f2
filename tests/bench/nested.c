// A nested region. It has a file of its own, as it changes how every kernel beside it is compiled.
#include "bench.h"

enum { COMPONENTS = 4 };

// A library routine that is parallel in itself.
static void axpy(double *out, double a, const double *x, const double *y, int length) {
#pragma omp parallel for
  for (int k = 0; k < length; k++)
    out[k] = a * x[k] + y[k];
}

static void nested(int n) {
  int count = n * COMPONENTS;
  double *x = make_random_values(count, 1), *y = make_random_values(count, 2),
         *out = NEW(double, count);
#pragma omp target data map(to : x[:count], y[:count]) map(from : out[:count])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
      axpy(out + i * COMPONENTS, 2, x + i * COMPONENTS, y + i * COMPONENTS, COMPONENTS);
  }
  for (int i = 0; i < count; i++)
    check(out[i], 2 * x[i] + y[i]);
}

MAIN(BENCHMARK(nested))
