// The hand-written side of class `shapes`: sets up each problem, runs its kernels, and checks them.
//
// `run_alternatives` takes a result, its check, and launches that each compute it. It tries each
// launch with several limits on the grid. The fastest combination gives the benchmark's time.
#pragma once

#include "handwritten_kernels.h"

// Random values, on the host and on the device.
struct RandomArray {
  double *host, *device;
  RandomArray(int count, int seed)
      : host(make_random_values(count, seed)), device(copy_to_device(count, host)) {}
};

template <class Function, auto check_result> static void run_elementwise(int n) {
  RandomArray a(n, 1), b(n, 2);
  Result<double> result(n, OVERWRITTEN);
  run_alternatives(
      result, [&](double *values) { check_result(n, a.host, b.host, values); },
      [&] { launch<transform_pairs_kernel<Function>>(n / 2, n, a.device, b.device, result.device); },
      [&] { launch<transform_kernel<Function>>(n, n, a.device, b.device, result.device); });
}

static void run_sum(int n) {
  RandomArray a(n, 1);
  Result<double> sum(1, ACCUMULATED);
  run_alternatives(
      sum, [&](double *values) { check_sum(n, a.host, *values); },
      [&] { launch<sum_kernel>(n / 2, n, a.device, sum.device); },
      [&] { launch<sum_kernel>(n / 8, n, a.device, sum.device); },
      WITH_CUB(sum_with_cub(n, a.device, sum.device)));
}

static void run_dot(int n) {
  RandomArray a(n, 1), b(n, 2);
  Result<double> sum(1, ACCUMULATED);
  run_alternatives(
      sum, [&](double *values) { check_dot(n, a.host, b.host, *values); },
      [&] { launch<dot_kernel>(n / 2, n, a.device, b.device, sum.device); },
      [&] { launch<dot_kernel>(n / 4, n, a.device, b.device, sum.device); },
      WITH_CUB(dot_with_cub(n, a.device, b.device, sum.device)));
}

static void run_summary(int n) {
  RandomArray a(n, 1), b(n, 2);
  Result<double> totals(4, ACCUMULATED);
  run_alternatives(
      totals, [&](double *values) { check_summary(n, a.host, b.host, values); },
      [&] { launch<summary_kernel>(n / 2, n, a.device, b.device, totals.device); },
      [&] { launch<summary_kernel>(n / 4, n, a.device, b.device, totals.device); });
}

static void run_group_sums(int n) {
  RandomArray a(n, 1);
  Result<double> sums(GROUP_COUNT, ACCUMULATED);
  run_alternatives(
      sums, [&](double *values) { check_group_sums(n, a.host, values); },
      [&] { launch<group_sums_kernel>(n / 2, n, a.device, sums.device); },
      [&] { launch<group_sums_kernel>(n / 8, n, a.device, sums.device); });
}

static void run_histogram(int n) {
  RandomArray a(n, 1);
  Result<int> counts(BIN_COUNT, ACCUMULATED);
  run_alternatives(
      counts, [&](int *values) { check_histogram(n, a.host, values); },
      [&] { launch<histogram_kernel>(n / 2, n, a.device, counts.device); },
      [&] { launch<histogram_kernel>(n / 8, n, a.device, counts.device); },
      [&] { launch<direct_histogram_kernel>(n, n, a.device, counts.device); },
      WITH_CUB(histogram_with_cub(n, a.device, counts.device)));
}

// LANES lists the numbers of threads in a row to try.
template <int WIDTH, int... LANES> static void run_matvec(int n) {
  int row_count = n / WIDTH;
  RandomArray a(n, 1), x(WIDTH, 2);
  Result<double> result(row_count, OVERWRITTEN);
  run_alternatives(
      result, [&](double *values) { check_matvec(row_count, WIDTH, a.host, x.host, values); }, [&] {
        launch<matvec_kernel<WIDTH, LANES>>(row_count * LANES, row_count, a.device, x.device,
                                            result.device);
      }...);
}

static void run_scale_rows(int n) {
  int row_count = n / MEDIUM_ROW;
  RandomArray a(n, 1), scale(row_count, 2), shift(MEDIUM_ROW, 3);
  Result<double> result(n, OVERWRITTEN);
  run_alternatives(
      result,
      [&](double *values) {
        check_scaled_rows(row_count, MEDIUM_ROW, a.host, scale.host, shift.host, values);
      },
      [&] {
        launch<scale_rows_kernel<MEDIUM_ROW>>(n / 2, row_count, a.device, scale.device,
                                              shift.device, result.device);
      });
}

static void run_fluxes(int n) {
  int block_count = n / (COLUMNS_PER_BLOCK * LEVEL_COUNT);
  int column_count = block_count * COLUMNS_PER_BLOCK;
  RandomArray source(n, 1);
  Result<double> result(n, OVERWRITTEN);
  run_alternatives(
      result, [&](double *values) { check_fluxes(block_count, source.host, values); },
      [&] { launch<flux_kernel>(column_count, column_count, source.device, result.device); });
}

// LAYERS lists the numbers of cells for each thread to try.
template <int WIDTH, int HEIGHT, auto count_cells, auto check_result, int... LAYERS>
static void run_stencil(int n) {
  int layer_count = n / (WIDTH * HEIGHT);
  RandomArray u(count_cells(layer_count), 1);
  Result<double> result(n, OVERWRITTEN);
  run_alternatives(
      result, [&](double *values) { check_result(layer_count, u.host, values); }, [&] {
        int thread_count = (layer_count + LAYERS - 1) / LAYERS * WIDTH * HEIGHT;
        launch<stencil_kernel<WIDTH, HEIGHT, LAYERS>>(thread_count, layer_count, u.device,
                                                      result.device);
      }...);
}

// Each shape's name, with the function that solves its problem.
#define HANDWRITTEN_BENCHMARKS                                                                     \
  {"triad", run_elementwise<Triad, check_triad>},                                                  \
  {"distribute_simd", run_elementwise<Triad, check_triad>},                                        \
  {"loop_call", run_elementwise<Pressure, check_pressure>},                                        \
  {"stencil2d", run_stencil<GRID_WIDTH, 1, count_grid_cells, check_stencil2d, 1, 2, 4>},           \
  {"stencil3d", run_stencil<BOX_WIDTH, BOX_HEIGHT, count_box_cells, check_stencil3d, 1, 2, 4>},    \
  {"short_loop", run_fluxes},                                                                      \
  {"column_loop", run_fluxes},                                                                     \
  {"teams_simd", run_scale_rows},                                                                  \
  {"inner_loop", run_scale_rows},                                                                  \
  {"routine", run_scale_rows},                                                                     \
  {"long_rows", run_matvec<LONG_ROW, 32, BLOCK_SIZE>},                                             \
  {"parallel_simd", run_matvec<MEDIUM_ROW, 16, 32>},                                               \
  {"short_rows", run_matvec<SHORT_ROW, 2, 4>},                                                     \
  {"atomic_sum", run_sum},                                                                         \
  {"dot", run_dot},                                                                                \
  {"summary", run_summary},                                                                        \
  {"histogram", run_histogram},                                                                    \
  {"array_reduction", run_group_sums}
