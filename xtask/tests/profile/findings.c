// Each problem that the profiler reports, and the same work after the change that it suggests.
// A `finding` comment marks the line of the report. Run with the argument `slow` or `fixed`.

#include <stdlib.h>
#include <string.h>

enum { SIDE = 64, SIZE = SIDE * SIDE, SPILLED_COUNT = 80 };

#define PARALLEL_LOOP target teams distribute parallel for
#define UNROLL _Pragma("unroll")

static void copy_in_each_step(double *a) {
  for (int step = 0; step < 6; step++) {
#pragma omp PARALLEL_LOOP map(a[0 : 256]) // finding: repeated-copy
    for (int i = 0; i < 256; i++)
      a[i] += 1;
  }
}

static void keep_resident(double *a) {
#pragma omp target data map(a[0 : 256])
  for (int step = 0; step < 6; step++) {
#pragma omp PARALLEL_LOOP map(a[0 : 256])
    for (int i = 0; i < 256; i++)
      a[i] += 1;
  }
}

// These copies are needed.
static void copy_new_content(double *a) {
  for (int step = 0; step < 6; step++) {
    a[100] = -step;
#pragma omp PARALLEL_LOOP map(a[0 : 256])
    for (int i = 0; i < 256; i++)
      a[i] += 1;
  }
}

static void update_in_each_step(double *a) {
  for (int step = 0; step < 6; step++) {
#pragma omp target update to(a[0 : SIZE]) // finding: repeated-copy
  }
}

static void update_once(double *a) {
#pragma omp target update to(a[0 : SIZE])
}

__attribute__((noinline)) static void scale_element(double *a, int i) { a[i] *= 2; }

static void run_serial_loops(double *a, int *indices, int n) {
#pragma omp target // finding: serial-loop
  for (int i = 0; i < n; i++)
    a[i] = 2 * a[indices[i]];

#pragma omp target teams distribute num_teams(2) // finding: serial-loop
  for (int i = 0; i < n; i++)
    a[i] = 3 * a[indices[i]];

#pragma omp target
#pragma omp simd // finding: serial-loop
  for (int i = 0; i < n; i++)
    scale_element(a, indices[i]);
}

static void run_parallel_loops(double *a, int *indices, int n) {
#pragma omp PARALLEL_LOOP
  for (int i = 0; i < n; i++)
    a[i] = 2 * a[indices[i]];

#pragma omp PARALLEL_LOOP
  for (int i = 0; i < n; i++)
    scale_element(a, indices[i]);
}

static void use_one_team(double *a, int *indices, int n) {
#pragma omp target parallel for num_threads(32) // finding: too-few-teams
  for (int i = 0; i < n; i++)
    a[i] = 2 * a[indices[i]];
}

static void access_columns(double *a) {
#pragma omp PARALLEL_LOOP collapse(2)
  for (int j = 0; j < SIDE; j++)
    for (int i = 0; i < SIDE; i++)
      a[i * SIDE + j] = i; // finding: uncoalesced-access
}

static void access_rows(double *a) {
#pragma omp PARALLEL_LOOP collapse(2)
  for (int i = 0; i < SIDE; i++)
    for (int j = 0; j < SIDE; j++)
      a[i * SIDE + j] = i;
}

static void contend(double *a, int *indices, int n) {
  int count = 0;
#pragma omp PARALLEL_LOOP map(count)
  for (int i = 0; i < n; i++) {
    int index;
#pragma omp atomic capture
    index = count++; // finding: contended-atomic
    a[i] = index;
  }

#pragma omp PARALLEL_LOOP map(count)
  for (int i = 0; i < 256; i++) {
#pragma omp critical // finding: contended-lock
    count += indices[i];
  }
}

static void reduce(int *indices, int n) {
  int count = 0;
#pragma omp PARALLEL_LOOP reduction(+ : count)
  for (int i = 0; i < n; i++)
    count += indices[i];
}

static inline void update_many_values(double *a, int i, int step_count) {
  double values[SPILLED_COUNT];
  UNROLL for (int j = 0; j < SPILLED_COUNT; j++) values[j] = a[j * 32 + i];
  for (int step = 0; step < step_count; step++)
    UNROLL for (int j = 0; j < SPILLED_COUNT; j++) values[j] *= values[(j + 1) % SPILLED_COUNT];
  UNROLL for (int j = 0; j < SPILLED_COUNT; j++) a[j * 32 + i] = values[j];
}

static void spill(double *a, int step_count) {
#pragma omp PARALLEL_LOOP thread_limit(1024) // finding: register-spill
  for (int i = 0; i < 32; i++)
    update_many_values(a, i, step_count);
}

static void keep_in_registers(double *a, int step_count) {
#pragma omp PARALLEL_LOOP
  for (int i = 0; i < 32; i++)
    update_many_values(a, i, step_count);
}

#define REVERSE_ROW                                                                                \
  _Pragma("omp parallel for") for (int i = 0; i < SIDE; i++) row[i] = a[j * SIDE + i];             \
  _Pragma("omp parallel for") for (int i = 0; i < SIDE; i++) a[j * SIDE + i] = row[SIDE - 1 - i];

static void share_large_array(double *a) {
#pragma omp target teams distribute // finding: heap-variable
  for (int j = 0; j < 80; j++) {
    double row[16384];
    REVERSE_ROW
  }
}

static void share_small_array(double *a) {
#pragma omp target teams distribute
  for (int j = 0; j < 80; j++) {
    double row[SIDE];
    REVERSE_ROW
  }
}

int main(int argument_count, char **arguments) {
  double *a = calloc(2 * SIZE, sizeof(double));
  int *indices = malloc(SIZE * sizeof(int));
  for (int i = 0; i < SIZE; i++)
    indices[i] = i;
  int is_slow = argument_count > 1 && strcmp(arguments[1], "slow") == 0;
  (is_slow ? copy_in_each_step : keep_resident)(a);
  copy_new_content(a);
#pragma omp target data map(to : a[0 : 2 * SIZE], indices[0 : SIZE])
  if (is_slow) {
    update_in_each_step(a);
    run_serial_loops(a, indices, SIZE);
    use_one_team(a, indices, SIZE);
    access_columns(a);
    contend(a, indices, SIZE);
    spill(a, argument_count);
    share_large_array(a);
  } else {
    update_once(a);
    run_parallel_loops(a, indices, SIZE);
    access_rows(a);
    reduce(indices, SIZE);
    keep_in_registers(a, argument_count);
    share_small_array(a);
  }
}
