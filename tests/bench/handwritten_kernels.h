// Tuned kernels for the problems of shapes.h, over the primitives of reference.cu or reference.cpp.
// Each runs in blocks of BLOCK_SIZE threads, and is correct for any number of blocks.
#pragma once

#include "shapes.h"

#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

typedef const double *__restrict__ Input;
typedef double *__restrict__ Output;

DEVICE int get_global_index() { return get_block_index() * BLOCK_SIZE + get_thread_index(); }
DEVICE int get_grid_size() { return get_block_count() * BLOCK_SIZE; }
DEVICE int get_minimum(int a, int b) { return a < b ? a : b; }

// Loads elements 2 * index and 2 * index + 1 with one 16-byte instruction.
DEVICE double2 load_pair(const double *array, int index) { return ((const double2 *)array)[index]; }

DEVICE void store_pair(double *array, int index, double first, double second) {
  ((double2 *)array)[index] = double2{first, second};
}

// Calls visit(a[i], b[i]), with PAIRS loads of each array in flight. The compiler removes the loads
// of an argument that `visit` ignores.
template <int PAIRS, class Visit> DEVICE void visit_elements(int n, Input a, Input b, Visit visit) {
  int i = get_global_index(), stride = get_grid_size();
  NO_UNROLL for (; i + (PAIRS - 1) * stride < n / 2; i += PAIRS * stride) {
    double2 left[PAIRS], right[PAIRS];
    UNROLL for (int k = 0; k < PAIRS; k++) {
      left[k] = load_pair(a, i + k * stride);
      right[k] = load_pair(b, i + k * stride);
    }
    UNROLL for (int k = 0; k < PAIRS; k++) {
      visit(left[k].x, right[k].x);
      visit(left[k].y, right[k].y);
    }
  }
  NO_UNROLL for (; i < n / 2; i += stride) {
    double2 left = load_pair(a, i), right = load_pair(b, i);
    visit(left.x, right.x);
    visit(left.y, right.y);
  }
  if (n % 2 && get_global_index() == 0)
    visit(a[n - 1], b[n - 1]);
}

// Returns the sum over each group of LANES lanes. The whole warp must call it.
template <int LANES> DEVICE double sum_lanes(double value) {
  UNROLL for (int mask = LANES / 2; mask > 0; mask /= 2)
    value += shuffle_xor(value, mask);
  return value;
}

// Returns the sum of values[k] over each group of LANES lanes, in the group's k-th part of COUNT.
// Each step exchanges only half of the remaining values, so COUNT must be a power of 2.
template <int LANES, int COUNT> DEVICE double sum_lanes(const double (&values)[COUNT]) {
  if constexpr (COUNT == 1) {
    return sum_lanes<LANES>(values[0]);
  } else {
    double kept[COUNT / 2];
    bool is_upper = get_thread_index() & LANES / 2;
    UNROLL for (int k = 0; k < COUNT / 2; k++) {
      double lower = values[k], upper = values[k + COUNT / 2];
      kept[k] = (is_upper ? upper : lower) + shuffle_xor(is_upper ? lower : upper, LANES / 2);
    }
    return sum_lanes<LANES / 2>(kept);
  }
}

// Returns the block's sum of values[k] in thread k. The whole block must call it.
template <int COUNT> DEVICE double sum_block(const double (&values)[COUNT]) {
  constexpr int WARP_COUNT = BLOCK_SIZE / WARP_SIZE, LANES_PER_VALUE = WARP_SIZE / COUNT;
  double *warp_sums = get_shared_memory(), sum = sum_lanes<WARP_SIZE>(values), total = -0.0;
  int thread = get_thread_index();
  if (thread % LANES_PER_VALUE == 0)
    warp_sums[thread / LANES_PER_VALUE] = sum;
  synchronize_block();
  if (thread < COUNT)
    UNROLL for (int warp = 0; warp < WARP_COUNT; warp++)
      total += warp_sums[warp * COUNT + thread];
  return total;
}

// One atomic for each block is faster than a second stage, although the sum's order then varies.
template <int COUNT> DEVICE void add_to_totals(const double (&values)[COUNT], double *totals) {
  double sum = sum_block(values);
  if (get_thread_index() < COUNT)
    add_atomically(totals + get_thread_index(), sum);
}

struct Triad {
  DEVICE double apply(double a, double b) { return a + 0.4 * b; }
};

struct Pressure {
  DEVICE double apply(double a, double b) { return compute_pressure(a, b); }
};

template <class Function> KERNEL transform_kernel(int n, Input a, Input b, Output result) {
  for (int i = get_global_index(); i < n; i += get_grid_size())
    result[i] = Function::apply(a[i], b[i]);
}

template <class Function> KERNEL transform_pairs_kernel(int n, Input a, Input b, Output result) {
  for (int i = get_global_index(); i < n / 2; i += get_grid_size()) {
    double2 left = load_pair(a, i), right = load_pair(b, i);
    store_pair(result, i, Function::apply(left.x, right.x), Function::apply(left.y, right.y));
  }
  if (n % 2 && get_global_index() == 0)
    result[n - 1] = Function::apply(a[n - 1], b[n - 1]);
}

KERNEL sum_kernel(int n, Input a, Output totals) {
  double sum[1] = {};
  visit_elements<4>(n, a, a, [&](double x, double) { sum[0] += x; });
  add_to_totals(sum, totals);
}

KERNEL dot_kernel(int n, Input a, Input b, Output totals) {
  double sum[1] = {};
  visit_elements<2>(n, a, b, [&](double x, double y) { sum[0] += x * y; });
  add_to_totals(sum, totals);
}

// A fourth total pads the three to a power of 2.
KERNEL summary_kernel(int n, Input a, Input b, Output totals) {
  double sums[4] = {};
  visit_elements<2>(n, a, b, [&](double mass, double speed) {
    sums[0] += mass;
    sums[1] += mass * speed;
    sums[2] += mass * speed * speed;
  });
  add_to_totals(sums, totals);
}

// Comparisons replace the variable index, so that the sums stay in registers.
KERNEL group_sums_kernel(int n, Input a, Output totals) {
  double sums[GROUP_COUNT] = {};
  visit_elements<4>(n, a, a, [&](double x, double) {
    int group = find_bin(x, GROUP_COUNT);
    UNROLL for (int k = 0; k < GROUP_COUNT; k++)
      sums[k] += k == group ? x : -0.0;
  });
  add_to_totals(sums, totals);
}

// Each block counts in shared memory first.
KERNEL histogram_kernel(int n, Input a, int *counts) {
  static_assert(BIN_COUNT == BLOCK_SIZE, "each thread clears and flushes one bin");
  int *block_counts = (int *)get_shared_memory(), bin = get_thread_index();
  block_counts[bin] = 0;
  synchronize_block();
  visit_elements<4>(n, a, a, [&](double x, double) {
    add_atomically(block_counts + find_bin(x, BIN_COUNT), 1);
  });
  synchronize_block();
  add_atomically(counts + bin, block_counts[bin]);
}

KERNEL direct_histogram_kernel(int n, Input a, int *counts) {
  for (int i = get_global_index(); i < n; i += get_grid_size())
    add_atomically(counts + find_bin(a[i], BIN_COUNT), 1);
}

// LANES threads share a row: at most a warp, or the whole block. Each has PAIRS loads in flight.
template <int WIDTH, int LANES>
KERNEL matvec_kernel(int row_count, Input a, Input x, Output result) {
  constexpr int ROWS = BLOCK_SIZE / LANES, PAIRS_PER_LANE = WIDTH / 2 / LANES;
  constexpr int PAIRS = PAIRS_PER_LANE % 4 == 0 ? 4 : PAIRS_PER_LANE;
  static_assert(WIDTH % (2 * LANES) == 0, "the lanes have equal shares of a row");
  int lane = get_thread_index() % LANES;
  for (int first = get_block_index() * ROWS; first < row_count; first += get_block_count() * ROWS) {
    int row = first + get_thread_index() / LANES;
    const double *elements = a + get_minimum(row, row_count - 1) * WIDTH;
    double sum = 0;
    NO_UNROLL for (int j = lane; j < WIDTH / 2; j += PAIRS * LANES)
      UNROLL for (int k = 0; k < PAIRS; k++) {
        double2 left = load_pair(elements + 2 * j, k * LANES);
        double2 right = load_pair(x + 2 * j, k * LANES);
        sum += left.x * right.x + left.y * right.y;
      }
    if constexpr (LANES == BLOCK_SIZE)
      sum = sum_block({sum});
    else
      sum = sum_lanes<LANES>(sum);
    if (lane == 0 && row < row_count)
      result[row] = sum;
    // The next row reuses the shared memory.
    if (LANES == BLOCK_SIZE && first + get_block_count() < row_count)
      synchronize_block();
  }
}

// A thread keeps one pair of columns, and so its shifts, for all of its rows.
template <int WIDTH>
KERNEL scale_rows_kernel(int row_count, Input a, Input scale, Input shift, Output result) {
  constexpr unsigned LANES = WIDTH / 2;
  static_assert(BLOCK_SIZE % LANES == 0, "a block has whole rows");
  double2 shifts = load_pair(shift, get_thread_index() % LANES);
  for (int i = get_global_index(); i < row_count * (int)LANES; i += get_grid_size()) {
    double2 pair = load_pair(a, i);
    double factor = scale[i / LANES];
    store_pair(result, i, pair.x * factor + shifts.x, pair.y * factor + shifts.y);
  }
}

// A thread loads all the levels of its column before it starts the recurrence.
KERNEL flux_kernel(int column_count, Input source, Output result) {
  for (unsigned column = get_global_index(); column < column_count; column += get_grid_size()) {
    int top = column / COLUMNS_PER_BLOCK * COLUMNS_PER_BLOCK * LEVEL_COUNT;
    top += column % COLUMNS_PER_BLOCK;
    double values[LEVEL_COUNT], flux = 0;
    UNROLL for (int level = 0; level < LEVEL_COUNT; level++)
      values[level] = (source + top)[level * COLUMNS_PER_BLOCK];
    UNROLL for (int level = 0; level < LEVEL_COUNT; level++)
      (result + top)[level * COLUMNS_PER_BLOCK] = flux = values[level] + 0.5 * flux;
  }
}

// A stencil over `layer_count` layers of WIDTH by HEIGHT cells; HEIGHT is 1 in two dimensions. A
// thread updates one cell in each of LAYERS layers, and keeps their shared neighbors in registers.
template <int WIDTH, int HEIGHT, int LAYERS>
KERNEL stencil_kernel(int layer_count, Input u, Output result) {
  constexpr bool IS_3D = HEIGHT > 1;
  constexpr int AREA = WIDTH * HEIGHT, DY = WIDTH + 2, DZ = IS_3D ? DY * (HEIGHT + 2) : DY;
  unsigned item_count = (layer_count + LAYERS - 1) / LAYERS * AREA;
  for (unsigned item = get_global_index(); item < item_count; item += get_grid_size()) {
    // The last group of layers overlaps the one before, so that no load needs a bounds check.
    int group_start = item / AREA * LAYERS, first = get_minimum(group_start, layer_count - LAYERS);
    int cell = item % AREA;
    const double *center = u + ((first + 1) * DZ + cell + 1 + (IS_3D ? cell / WIDTH * 2 + DY : 0));
    double values[LAYERS];
    UNROLL for (int k = 0; k < LAYERS; k++) {
      const double *p = center + k * DZ;
      double sum = p[-1] + p[1] + p[-DZ] + p[DZ];
      values[k] = IS_3D ? 0.4 * *p + 0.1 * (sum + p[-DY] + p[DY]) : 0.6 * *p + 0.1 * sum;
    }
    double *output = result + (first * AREA + cell);
    if (first == group_start)
      UNROLL for (int k = 0; k < LAYERS; k++)
        output[k * AREA] = values[k];
    else
      UNROLL for (int k = 0; k < LAYERS; k++)
        if (first + k >= group_start)
          output[k * AREA] = values[k];
  }
}
