// Tasks, as they appear in code ported from a CPU.
#include "bench.h"

enum { WIDTH = 64 };

static double evaluate_polynomial(double x, int degree) {
  double sum = 1;
  for (int k = 0; k < degree; k++)
    sum = 1 + 0.5 * x * sum;
  return sum;
}

// Each of n iterations splits its work in two.
static void spawn(int n) {
  double *x = make_random_values(n, 1), *y = NEW(double, n);
#pragma omp target data map(to : x[:n]) map(from : y[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
      double above, below;
#pragma omp task shared(above)
      above = evaluate_polynomial(x[i], 8);
#pragma omp task shared(below)
      below = evaluate_polynomial(-x[i], 8);
#pragma omp taskwait
      y[i] = above - below;
    }
  }
  for (int i = 0; i < n; i++)
    check(y[i], evaluate_polynomial(x[i], 8) - evaluate_polynomial(-x[i], 8));
}

// One thread creates the tasks for each of n rows.
static void taskloop(int n) {
  double *x = make_random_values(n * WIDTH, 1), *y = NEW(double, n * WIDTH);
#pragma omp target data map(to : x[:n * WIDTH]) map(from : y[:n * WIDTH])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int row = 0; row < n; row++) {
#pragma omp parallel
#pragma omp single
#pragma omp taskloop grainsize(8)
      for (int i = row * WIDTH; i < (row + 1) * WIDTH; i++)
        y[i] = evaluate_polynomial(x[i], 4);
    }
  }
  for (int i = 0; i < n * WIDTH; i++)
    check(y[i], evaluate_polynomial(x[i], 4));
}

// Each of n iterations is a graph of three tasks.
static void depend(int n) {
  double *x = make_random_values(n, 1), *a = NEW(double, n), *b = NEW(double, n),
         *y = NEW(double, n);
#pragma omp target data map(to : x[:n]) map(alloc : a[:n], b[:n]) map(from : y[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
#pragma omp task depend(out : a[i])
      a[i] = evaluate_polynomial(x[i], 4);
#pragma omp task depend(out : b[i])
      b[i] = evaluate_polynomial(x[i], 6);
#pragma omp task depend(in : a[i], b[i])
      y[i] = a[i] * b[i];
    }
  }
  for (int i = 0; i < n; i++)
    check(y[i], evaluate_polynomial(x[i], 4) * evaluate_polynomial(x[i], 6));
}

MAIN(BENCHMARK(spawn), BENCHMARK(taskloop), BENCHMARK(depend))
