// Reductions within each of n rows: a team processes a row, and its threads share the columns.
#include "bench.h"

static void matvec(int n) {
  int columns = 512;
  double *a = make_random_values(n * columns, 1), *x = make_random_values(columns, 2),
         *y = NEW(double, n);
#pragma omp target data map(to : a[:n * columns], x[:columns]) map(from : y[:n])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int i = 0; i < n; i++) {
      double sum = 0;
#pragma omp parallel for reduction(+ : sum)
      for (int j = 0; j < columns; j++)
        sum += a[i * columns + j] * x[j];
      y[i] = sum;
    }
  }
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < columns; j++)
      sum += a[i * columns + j] * x[j];
    check(y[i], sum);
  }
}

// Two reductions, of which the second needs the first's result.
static void logsumexp(int n) {
  int columns = 256;
  double *a = make_random_values(n * columns, 1), *y = NEW(double, n);
#pragma omp target data map(to : a[:n * columns]) map(from : y[:n])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int i = 0; i < n; i++) {
      const double *row = a + i * columns;
      double peak = -INFINITY, sum = 0;
#pragma omp parallel for reduction(max : peak)
      for (int j = 0; j < columns; j++)
        peak = row[j] > peak ? row[j] : peak;
#pragma omp parallel for reduction(+ : sum)
      for (int j = 0; j < columns; j++)
        sum += exp(row[j] - peak);
      y[i] = peak + log(sum);
    }
  }
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < columns; j++)
      sum += exp(a[i * columns + j]);
    check(y[i], log(sum));
  }
}

// Two variables, over rows shorter than a team.
static void variance(int n) {
  int columns = 100;
  double *a = make_random_values(n * columns, 1), *y = NEW(double, n);
#pragma omp target data map(to : a[:n * columns]) map(from : y[:n])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int i = 0; i < n; i++) {
      double sum = 0, squares = 0;
#pragma omp parallel for reduction(+ : sum, squares)
      for (int j = 0; j < columns; j++) {
        double value = a[i * columns + j];
        sum += value;
        squares += value * value;
      }
      y[i] = (squares - sum * sum / columns) / columns;
    }
  }
  for (int i = 0; i < n; i++) {
    double mean = 0, squares = 0;
    for (int j = 0; j < columns; j++)
      mean += a[i * columns + j] / columns;
    for (int j = 0; j < columns; j++)
      squares += (a[i * columns + j] - mean) * (a[i * columns + j] - mean);
    check(y[i], squares / columns);
  }
}

MAIN(BENCHMARK(matvec), BENCHMARK(logsumexp), BENCHMARK(variance))
