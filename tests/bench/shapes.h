// The problems of class `shapes`: their dimensions, and the checks of their results. The OpenMP
// and the hand-written kernels share them. A problem's size n is about its number of elements.
#pragma once

#include "bench.h"

// Kernels receive the extents as arguments, as they do from an application's input file.
enum {
  LONG_ROW = 1024,
  MEDIUM_ROW = 256,
  SHORT_ROW = 24,
  GRID_WIDTH = 1000,
  BOX_WIDTH = 60,
  BOX_HEIGHT = 40,
  COLUMNS_PER_BLOCK = 128,
  LEVEL_COUNT = 16,
};

// These are constants in the kernels too.
enum { BIN_COUNT = 256, GROUP_COUNT = 8 };

// Maps a value from 0.5 to 1.5 to one of `bin_count` equal bins.
HOST_DEVICE static inline int find_bin(double value, int bin_count) {
  return (int)((value - 0.5) * bin_count);
}

// A stiffened gas's equation of state.
HOST_DEVICE static inline double compute_pressure(double density, double energy) {
  double pressure = 0.4 * density * energy - 0.3;
  return pressure > 0 ? pressure : 0;
}

static inline void check_triad(int n, const double *a, const double *b, const double *result) {
  for (int i = 0; i < n; i++)
    check(result[i], a[i] + 0.4 * b[i]);
}

static inline void check_pressure(int n, const double *a, const double *b, const double *result) {
  for (int i = 0; i < n; i++)
    check(result[i], compute_pressure(a[i], b[i]));
}

static inline void check_sum(int n, const double *a, double sum) {
  double expected = 0;
  for (int i = 0; i < n; i++)
    expected += a[i];
  check(sum, expected);
}

static inline void check_dot(int n, const double *a, const double *b, double sum) {
  double expected = 0;
  for (int i = 0; i < n; i++)
    expected += a[i] * b[i];
  check(sum, expected);
}

// `totals` are the mass, the momentum and twice the kinetic energy.
static inline void check_summary(int n, const double *mass, const double *speed,
                                 const double *totals) {
  check_sum(n, mass, totals[0]);
  check_dot(n, mass, speed, totals[1]);
  double expected = 0;
  for (int i = 0; i < n; i++)
    expected += mass[i] * speed[i] * speed[i];
  check(totals[2], expected);
}

static inline void check_histogram(int n, const double *a, const int *counts) {
  int expected[BIN_COUNT] = {0};
  for (int i = 0; i < n; i++)
    expected[find_bin(a[i], BIN_COUNT)]++;
  for (int bin = 0; bin < BIN_COUNT; bin++)
    check(counts[bin], expected[bin]);
}

static inline void check_group_sums(int n, const double *a, const double *sums) {
  double expected[GROUP_COUNT] = {0};
  for (int i = 0; i < n; i++)
    expected[find_bin(a[i], GROUP_COUNT)] += a[i];
  for (int group = 0; group < GROUP_COUNT; group++)
    check(sums[group], expected[group]);
}

static inline void check_matvec(int row_count, int width, const double *a, const double *x,
                                const double *result) {
  for (int row = 0; row < row_count; row++)
    check_dot(width, a + row * width, x, result[row]);
}

static inline void check_scaled_rows(int row_count, int width, const double *a, const double *scale,
                                     const double *shift, const double *result) {
  for (int row = 0; row < row_count; row++)
    for (int j = 0; j < width; j++)
      check(result[row * width + j], a[row * width + j] * scale[row] + shift[j]);
}

// The arrays are indexed by block, then level, then column. Each level passes half of its flux on.
static inline void check_fluxes(int block_count, const double *source, const double *result) {
  for (int i = 0; i < block_count * LEVEL_COUNT * COLUMNS_PER_BLOCK; i++) {
    bool is_top = i / COLUMNS_PER_BLOCK % LEVEL_COUNT == 0;
    check(result[i], source[i] + (is_top ? 0 : 0.5 * result[i - COLUMNS_PER_BLOCK]));
  }
}

// A stencil's input has one layer of halo cells, and its result has none.
static inline int count_grid_cells(int height) { return (GRID_WIDTH + 2) * (height + 2); }
static inline int count_box_cells(int depth) {
  return (BOX_WIDTH + 2) * (BOX_HEIGHT + 2) * (depth + 2);
}

static inline void check_stencil2d(int height, const double *u, const double *result) {
  int dy = GRID_WIDTH + 2;
  for (int y = 1; y <= height; y++)
    for (int x = 1; x <= GRID_WIDTH; x++) {
      const double *cell = u + y * dy + x;
      check(*result++, 0.6 * *cell + 0.1 * (cell[-1] + cell[1] + cell[-dy] + cell[dy]));
    }
}

static inline void check_stencil3d(int depth, const double *u, const double *result) {
  int dy = BOX_WIDTH + 2, dz = dy * (BOX_HEIGHT + 2);
  for (int z = 1; z <= depth; z++)
    for (int y = 1; y <= BOX_HEIGHT; y++)
      for (int x = 1; x <= BOX_WIDTH; x++) {
        const double *cell = u + z * dz + y * dy + x;
        double sum = cell[-1] + cell[1] + cell[-dy] + cell[dy] + cell[-dz] + cell[dz];
        check(*result++, 0.4 * *cell + 0.1 * sum);
      }
}
