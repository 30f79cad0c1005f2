// Local variables that the compiler cannot keep on a thread's stack.
#include "bench.h"

enum { WIDTH = 200 };

// A library routine whose threads share a local buffer.
static void fold(const double *x, double *y) {
  double buffer[WIDTH];
#pragma omp parallel for
  for (int i = 0; i < WIDTH; i++)
    buffer[i] = x[i];
#pragma omp parallel for
  for (int i = 0; i < WIDTH; i++)
    y[i] = buffer[i] + buffer[WIDTH - 1 - i];
}

static void tile(int n) {
  double *x = make_random_values(n * WIDTH, 1), *y = NEW(double, n * WIDTH);
#pragma omp target data map(to : x[:n * WIDTH]) map(from : y[:n * WIDTH])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int row = 0; row < n; row++)
      fold(x + row * WIDTH, y + row * WIDTH);
  }
  for (int row = 0; row < n; row++)
    for (int i = 0; i < WIDTH; i++)
      check(y[row * WIDTH + i], x[row * WIDTH + i] + x[row * WIDTH + WIDTH - 1 - i]);
}

#pragma omp begin declare target
static double line(double x, const void *slope) { return *(const double *)slope * x; }
static double parabola(double x, const void *scale) { return *(const double *)scale * x * x; }
static double (*const integrands[])(double, const void *) = {line, parabola};

static double simpson(int integrand, const void *parameters) {
  double (*f)(double, const void *) = integrands[integrand];
  return (f(0, parameters) + 4 * f(0.5, parameters) + f(1, parameters)) / 6;
}
#pragma omp end declare target

// Each of n iterations passes the address of a local to a callback.
static void callback(int n) {
  double *x = make_random_values(n, 1), *y = NEW(double, n);
  int integrand = n > 0;
#pragma omp target data map(to : x[:n]) map(from : y[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
      double scale = 3 * x[i];
      y[i] = simpson(integrand, &scale);
    }
  }
  for (int i = 0; i < n; i++)
    check(y[i], x[i]);
}

MAIN(BENCHMARK(tile), BENCHMARK(callback))
