// Barriers, single, critical and locks.
#include <omp.h>

#include "bench.h"

enum { WIDTH = 128, BUCKETS = 512 };

// Running sums of n rows, as fractions of each row's total: barriers and single in one region.
static void scan(int n) {
  double *input = make_random_values(n * WIDTH, 1), *output = NEW(double, n * WIDTH);
#pragma omp target data map(to : input[:n * WIDTH]) map(from : output[:n * WIDTH])
  while (should_repeat()) {
#pragma omp target teams distribute
    for (int row = 0; row < n; row++) {
      double sums[2][WIDTH], scale;
#pragma omp parallel
      {
        int from = 0;
#pragma omp for
        for (int i = 0; i < WIDTH; i++)
          sums[0][i] = input[row * WIDTH + i];
        for (int gap = 1; gap < WIDTH; gap *= 2, from ^= 1) {
#pragma omp for
          for (int i = 0; i < WIDTH; i++)
            sums[from ^ 1][i] = sums[from][i] + (i >= gap ? sums[from][i - gap] : 0);
        }
#pragma omp single
        scale = 1 / sums[from][WIDTH - 1];
#pragma omp for
        for (int i = 0; i < WIDTH; i++)
          output[row * WIDTH + i] = sums[from][i] * scale;
      }
    }
  }
  for (int row = 0; row < n; row++) {
    double *sums = input + row * WIDTH;
    for (int i = 1; i < WIDTH; i++)
      sums[i] += sums[i - 1];
    for (int i = 0; i < WIDTH; i++)
      check(output[row * WIDTH + i], sums[i] / sums[WIDTH - 1]);
  }
}

// Collects the one value in 250 that passes a threshold.
static void critical(int n) {
  double *values = make_random_values(n, 1), threshold = 1.496;
  int *found = NEW(int, n), count = 0;
  // Several warps start together, so a lock that does not exclude loses an update at any size.
  for (int i = 0; i < WIDTH; i += 4)
    values[i] = 2;
#pragma omp target data map(to : values[:n]) map(from : found[:n])
  while (should_repeat()) {
    count = 0;
#pragma omp target teams distribute parallel for map(tofrom : count)
    for (int i = 0; i < n; i++)
      if (values[i] > threshold) {
#pragma omp critical
        found[count++] = i;
      }
  }
  for (int k = 0; k < count; k++) {
    check(values[found[k]] > threshold, true);
    values[found[k]] = 0;
  }
  for (int i = 0; i < n; i++)
    check(values[i] > threshold, false);
}

struct bucket {
  omp_lock_t lock;
  int count;
  double sum;
};

// Adds n values to a table with a lock in each bucket.
static void locks(int n) {
  double *values = make_random_values(n, 1);
  struct bucket *table = NEW(struct bucket, BUCKETS);
#pragma omp target data map(to : values[:n]) map(from : table[:BUCKETS])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int b = 0; b < BUCKETS; b++) {
      omp_init_lock(&table[b].lock);
      table[b].sum = table[b].count = 0;
    }
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
      struct bucket *bucket = &table[hash_index(i) % BUCKETS];
      omp_set_lock(&bucket->lock);
      bucket->count++;
      bucket->sum += values[i];
      omp_unset_lock(&bucket->lock);
    }
  }
  struct bucket *expected = NEW(struct bucket, BUCKETS);
  for (int i = 0; i < n; i++) {
    expected[hash_index(i) % BUCKETS].count++;
    expected[hash_index(i) % BUCKETS].sum += values[i];
  }
  for (int b = 0; b < BUCKETS; b++) {
    check(table[b].count, expected[b].count);
    check(table[b].sum, expected[b].sum);
  }
}

MAIN(BENCHMARK(scan), BENCHMARK(critical), BENCHMARK(locks))
