// Loops as C applications write them. handwritten.h has a tuned kernel for each.
#include "shapes.h"

static void triad(int n) {
  double *a = make_random_values(n, 1), *b = make_random_values(n, 2), *result = NEW(double, n);
#pragma omp target data map(to : a[:n], b[:n]) map(from : result[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for simd
    for (int i = 0; i < n; i++)
      result[i] = a[i] + 0.4 * b[i];
  }
  check_triad(n, a, b, result);
}

// The triad as it is written for compilers that map `simd` to threads.
static void distribute_simd(int n) {
  double *a = make_random_values(n, 1), *b = make_random_values(n, 2), *result = NEW(double, n);
#pragma omp target data map(to : a[:n], b[:n]) map(from : result[:n])
  while (should_repeat()) {
#pragma omp target teams distribute simd
    for (int i = 0; i < n; i++)
      result[i] = a[i] + 0.4 * b[i];
  }
  check_triad(n, a, b, result);
}

static void stencil2d(int n) {
  int width = GRID_WIDTH, height = n / width, cell_count = count_grid_cells(height);
  double *u = make_random_values(cell_count, 1), *result = NEW(double, n);
#pragma omp target data map(to : u[:cell_count]) map(from : result[:width * height])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for simd collapse(2)
    for (int y = 0; y < height; y++)
      for (int x = 0; x < width; x++) {
        int dy = width + 2, i = (y + 1) * dy + x + 1;
        result[y * width + x] = 0.6 * u[i] + 0.1 * (u[i - 1] + u[i + 1] + u[i - dy] + u[i + dy]);
      }
  }
  check_stencil2d(height, u, result);
}

static void stencil3d(int n) {
  int width = BOX_WIDTH, height = BOX_HEIGHT, depth = n / (width * height);
  int cell_count = count_box_cells(depth);
  double *u = make_random_values(cell_count, 1), *result = NEW(double, n);
#pragma omp target data map(to : u[:cell_count]) map(from : result[:width * height * depth])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for collapse(3)
    for (int z = 0; z < depth; z++)
      for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
          int dy = width + 2, dz = dy * (height + 2), i = (z + 1) * dz + (y + 1) * dy + x + 1;
          double sum = u[i - 1] + u[i + 1] + u[i - dy] + u[i + dy] + u[i - dz] + u[i + dz];
          result[(z * height + y) * width + x] = 0.4 * u[i] + 0.1 * sum;
        }
  }
  check_stencil3d(depth, u, result);
}

// Too few iterations to fill the GPU, each with a recurrence over one column's levels.
static void short_loop(int n) {
  int width = COLUMNS_PER_BLOCK, level_count = LEVEL_COUNT, block_count = n / (width * level_count);
  double *source = make_random_values(n, 1), *result = NEW(double, n);
#pragma omp target data map(to : source[:n]) map(from : result[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int column = 0; column < block_count * width; column++) {
      int top = column / width * width * level_count + column % width;
      double flux = 0;
      for (int level = 0; level < level_count; level++) {
        flux = source[top + level * width] + 0.5 * flux;
        result[top + level * width] = flux;
      }
    }
  }
  check_fluxes(block_count, source, result);
}

static void teams_simd(int n) {
  int width = MEDIUM_ROW, row_count = n / width;
  double *a = make_random_values(n, 1), *scale = make_random_values(row_count, 2),
         *shift = make_random_values(width, 3), *result = NEW(double, n);
#pragma omp target data map(to : a[:n], scale[:row_count], shift[:width]) map(from : result[:n])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int row = 0; row < row_count; row++) {
      double factor = scale[row];
#pragma omp simd
      for (int j = 0; j < width; j++)
        result[row * width + j] = a[row * width + j] * factor + shift[j];
    }
  }
  check_scaled_rows(row_count, width, a, scale, shift, result);
}

static void inner_loop(int n) {
  int width = MEDIUM_ROW, row_count = n / width;
  double *a = make_random_values(n, 1), *scale = make_random_values(row_count, 2),
         *shift = make_random_values(width, 3), *result = NEW(double, n);
#pragma omp target data map(to : a[:n], scale[:row_count], shift[:width]) map(from : result[:n])
  while (should_repeat()) {
#pragma omp target teams loop
    for (int row = 0; row < row_count; row++) {
      double factor = scale[row];
#pragma omp loop
      for (int j = 0; j < width; j++)
        result[row * width + j] = a[row * width + j] * factor + shift[j];
    }
  }
  check_scaled_rows(row_count, width, a, scale, shift, result);
}

// A matrix-vector product as it is ported from a CPU: threads for rows, and `simd` within a row.
static void parallel_simd(int n) {
  int width = MEDIUM_ROW, row_count = n / width;
  double *a = make_random_values(n, 1), *x = make_random_values(width, 2),
         *result = NEW(double, row_count);
#pragma omp target data map(to : a[:n], x[:width]) map(from : result[:row_count])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int row = 0; row < row_count; row++) {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int j = 0; j < width; j++)
        sum += a[row * width + j] * x[j];
      result[row] = sum;
    }
  }
  check_matvec(row_count, width, a, x, result);
}

static void reduce_rows(int n, int width) {
  int row_count = n / width;
  double *a = make_random_values(n, 1), *x = make_random_values(width, 2),
         *result = NEW(double, row_count);
#pragma omp target data map(to : a[:n], x[:width]) map(from : result[:row_count])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int row = 0; row < row_count; row++) {
      double sum = 0;
#pragma omp parallel for reduction(+ : sum)
      for (int j = 0; j < width; j++)
        sum += a[row * width + j] * x[j];
      result[row] = sum;
    }
  }
  check_matvec(row_count, width, a, x, result);
}

static void long_rows(int n) { reduce_rows(n, LONG_ROW); }
static void short_rows(int n) { reduce_rows(n, SHORT_ROW); }

static void atomic_sum(int n) {
  double *a = make_random_values(n, 1), sum = 0;
#pragma omp target data map(to : a[:n])
  while (should_repeat()) {
    sum = 0;
#pragma omp target teams distribute parallel for map(tofrom : sum)
    for (int i = 0; i < n; i++) {
#pragma omp atomic update
      sum += a[i];
    }
  }
  check_sum(n, a, sum);
}

static void histogram(int n) {
  double *a = make_random_values(n, 1);
  int *counts = NEW(int, BIN_COUNT);
#pragma omp target data map(to : a[:n])
  while (should_repeat()) {
    memset(counts, 0, BIN_COUNT * sizeof *counts);
#pragma omp target teams distribute parallel for map(tofrom : counts[:BIN_COUNT])
    for (int i = 0; i < n; i++) {
      int bin = find_bin(a[i], BIN_COUNT);
#pragma omp atomic update
      counts[bin]++;
    }
  }
  check_histogram(n, a, counts);
}

static void array_reduction(int n) {
  double *a = make_random_values(n, 1), sums[GROUP_COUNT];
#pragma omp target data map(to : a[:n])
  while (should_repeat()) {
    memset(sums, 0, sizeof sums);
#pragma omp target teams distribute parallel for reduction(+ : sums[:GROUP_COUNT])
    for (int i = 0; i < n; i++)
      sums[find_bin(a[i], GROUP_COUNT)] += a[i];
  }
  check_group_sums(n, a, sums);
}

MAIN(BENCHMARK(triad), BENCHMARK(distribute_simd), BENCHMARK(stencil2d), BENCHMARK(stencil3d),
     BENCHMARK(short_loop), BENCHMARK(teams_simd), BENCHMARK(inner_loop), BENCHMARK(parallel_simd),
     BENCHMARK(long_rows), BENCHMARK(short_rows), BENCHMARK(atomic_sum), BENCHMARK(histogram),
     BENCHMARK(array_reduction))
