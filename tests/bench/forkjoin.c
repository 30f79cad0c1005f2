// Teams that alternate between sequential code and parallel regions, for each of n problems.
#include "bench.h"

enum { POINTS = 256, STEPS = 4, ORDER = 12, STAGES = 8 };

// Time steps, with the boundaries set between the parallel loops.
static void sweeps(int n) {
  double *start = make_random_values(n * POINTS, 1);
  double *now = NEW(double, n * POINTS), *next = NEW(double, n * POINTS);
#pragma omp target data map(to : start[:n * POINTS]) map(from : now[:n * POINTS])                  \
    map(alloc : next[:n * POINTS])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int rod = 0; rod < n; rod++) {
      double *u = now + rod * POINTS, *v = next + rod * POINTS;
#pragma omp parallel for
      for (int i = 0; i < POINTS; i++)
        u[i] = start[rod * POINTS + i];
      for (int step = 0; step < STEPS; step++) {
        u[0] = u[POINTS - 2];
        u[POINTS - 1] = u[1];
#pragma omp parallel for
        for (int i = 1; i < POINTS - 1; i++)
          v[i] = 0.25 * u[i - 1] + 0.5 * u[i] + 0.25 * u[i + 1];
#pragma omp parallel for
        for (int i = 1; i < POINTS - 1; i++)
          u[i] = v[i];
      }
    }
  }
  for (int rod = 0; rod < n; rod++) {
    double *u = start + rod * POINTS, v[POINTS];
    for (int step = 0; step < STEPS; step++) {
      u[0] = u[POINTS - 2];
      u[POINTS - 1] = u[1];
      for (int i = 1; i < POINTS - 1; i++)
        v[i] = 0.25 * u[i - 1] + 0.5 * u[i] + 0.25 * u[i + 1];
      memcpy(u + 1, v + 1, (POINTS - 2) * sizeof(double));
    }
    for (int i = 0; i < POINTS; i++)
      check(now[rod * POINTS + i], u[i]);
  }
}

// Gaussian elimination of small matrices, with the determinant kept by the sequential code.
static void eliminate(int n) {
  int cells = ORDER * ORDER;
  double *input = make_random_values(n * cells, 1), *work = NEW(double, n * cells);
  double *determinants = NEW(double, n);
  for (int i = 0; i < n * ORDER; i++)
    input[i * ORDER + i % ORDER] += ORDER;
#pragma omp target data map(to : input[:n * cells]) map(alloc : work[:n * cells])                  \
    map(from : determinants[:n])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int matrix = 0; matrix < n; matrix++) {
      double *a = work + matrix * cells;
#pragma omp parallel for
      for (int i = 0; i < cells; i++)
        a[i] = input[matrix * cells + i];
      determinants[matrix] = 1;
      for (int k = 0; k < ORDER; k++) {
        determinants[matrix] *= a[k * ORDER + k];
        double inverse = 1 / a[k * ORDER + k];
#pragma omp parallel for collapse(2)
        for (int i = k + 1; i < ORDER; i++)
          for (int j = k + 1; j < ORDER; j++)
            a[i * ORDER + j] -= a[i * ORDER + k] * inverse * a[k * ORDER + j];
      }
    }
  }
  for (int matrix = 0; matrix < n; matrix++) {
    double *a = input + matrix * cells, determinant = 1;
    for (int k = 0; k < ORDER; k++) {
      determinant *= a[k * ORDER + k];
      for (int i = k + 1; i < ORDER; i++)
        for (int j = k + 1; j < ORDER; j++)
          a[i * ORDER + j] -= a[i * ORDER + k] / a[k * ORDER + k] * a[k * ORDER + j];
    }
    check(determinants[matrix], determinant);
  }
}

#pragma omp begin declare target
static void halve(double *signal) {
#pragma omp parallel for
  for (int i = 0; i < POINTS; i++)
    signal[i] *= 0.5;
}

static void lift(double *signal) {
#pragma omp parallel for
  for (int i = 0; i < POINTS; i++)
    signal[i] += 1;
}

static void (*const filters[])(double *) = {halve, lift};
#pragma omp end declare target

// Stages chosen at run time. The calls through pointers keep the kernel in generic mode.
static void pipeline(int n) {
  int plan[STAGES];
  for (int stage = 0; stage < STAGES; stage++)
    plan[stage] = stage % 3 != 0;
  double *input = make_random_values(n * POINTS, 1), *output = NEW(double, n * POINTS);
#pragma omp target data map(to : plan, input[:n * POINTS]) map(from : output[:n * POINTS])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int signal = 0; signal < n; signal++) {
#pragma omp parallel for
      for (int i = signal * POINTS; i < (signal + 1) * POINTS; i++)
        output[i] = input[i];
      for (int stage = 0; stage < STAGES; stage++)
        filters[plan[stage]](output + signal * POINTS);
    }
  }
  for (int i = 0; i < n * POINTS; i++) {
    for (int stage = 0; stage < STAGES; stage++)
      input[i] = plan[stage] ? input[i] + 1 : input[i] * 0.5;
    check(output[i], input[i]);
  }
}

MAIN(BENCHMARK(sweeps), BENCHMARK(eliminate), BENCHMARK(pipeline))
