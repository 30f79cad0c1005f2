// Dynamic and guided loops whose iterations differ in length.
#include "bench.h"

// Follows a particle until it is absorbed, which takes 8 collisions on average.
static int count_collisions(unsigned state) {
  int count = 0;
  do {
    state = state * 1664525u + 1013904223u;
    count++;
  } while (state >> 29);
  return count;
}

static void particles(int n) {
  int *counts = NEW(int, n);
#pragma omp target data map(from : counts[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for schedule(dynamic)
    for (int i = 0; i < n; i++)
      counts[i] = count_collisions(hash_index(i));
  }
  for (int i = 0; i < n; i++)
    check(counts[i], count_collisions(hash_index(i)));
}

enum { SEGMENTS = 512 };

// n blocks of segments, most of them short and a few long.
static void ragged(int n) {
  int segments = n * SEGMENTS, *start = NEW(int, segments + 1);
  for (int i = 0; i < segments; i++)
    start[i + 1] = start[i] + (hash_index(i) % 32 ? 1 + hash_index(i) / 32 % 4 : 32);
  int count = start[segments];
  double *values = make_random_values(count, 1), *sums = NEW(double, segments);
#pragma omp target data map(to : start[:segments + 1], values[:count]) map(from : sums[:segments])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int block = 0; block < n; block++) {
#pragma omp parallel for schedule(dynamic, 2)
      for (int i = block * SEGMENTS; i < (block + 1) * SEGMENTS; i++) {
        double sum = 0;
        for (int k = start[i]; k < start[i + 1]; k++)
          sum += values[k];
        sums[i] = sum;
      }
    }
  }
  for (int i = 0; i < segments; i++) {
    double sum = 0;
    for (int k = start[i]; k < start[i + 1]; k++)
      sum += values[k];
    check(sums[i], sum);
  }
}

// A power series in which later points take more terms.
static double series(double x, int point) {
  double sum = 1;
  for (int term = 0; term <= point / 64; term++)
    sum = 1 + 0.5 * x * sum;
  return sum;
}

static void guided(int n) {
  int points = 1024;
  double *x = make_random_values(n * points, 1), *y = NEW(double, n * points);
#pragma omp target data map(to : x[:n * points]) map(from : y[:n * points])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int block = 0; block < n; block++) {
#pragma omp parallel for schedule(guided)
      for (int i = 0; i < points; i++)
        y[block * points + i] = series(x[block * points + i], i);
    }
  }
  for (int i = 0; i < n * points; i++)
    check(y[i], series(x[i], i % points));
}

MAIN(BENCHMARK(particles), BENCHMARK(ragged), BENCHMARK(guided))
