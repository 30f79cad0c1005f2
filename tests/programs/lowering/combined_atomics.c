// Atomic updates that a team may combine, and accesses that must still see a thread's own updates.
// levels: 2
#include "../openmp/support/check.h"

enum { TRIP_COUNT = 700 };

static void check_operators(int trip_count) {
  double sum = 1;
  float difference = 2;
  long count = 3;
  unsigned bits = 1u << 31;
  int maximum = -9;
#pragma omp target teams distribute parallel for map(sum, difference, count, bits, maximum)
  for (int i = 0; i < trip_count; i++) {
#pragma omp atomic
    sum += i;
#pragma omp atomic
    difference -= 1;
    for (int k = 0; k < i % 3; k++) {
#pragma omp atomic
      count++;
    }
#pragma omp atomic
    bits |= 1u << i % 5;
#pragma omp atomic compare
    maximum = maximum < i % 100 ? i % 100 : maximum;
  }
  CHECK_EQ(sum, 1 + trip_count * (trip_count - 1) / 2);
  CHECK_EQ(difference, 2 - trip_count);
  CHECK_EQ(count, 3 + trip_count - 1);
  CHECK_EQ(bits, 1u << 31 | 31);
  CHECK_EQ(maximum, 99);
}

// One iteration updates `*total`, and reads it back through another pointer.
static void check_own_update_is_visible(int *total, int *alias) {
  int seen = 0;
#pragma omp target teams distribute parallel for map(total[0 : 1], alias[0 : 1], seen)
  for (int i = 0; i < TRIP_COUNT; i++)
    if (i == 77) {
#pragma omp atomic
      *total += 5;
      seen = *alias;
#pragma omp atomic
      *total += 6;
    }
  CHECK_EQ(seen, 6);
  CHECK_EQ(*total, 12);
}

static void check_unused_null_pointer(int *total) {
#pragma omp target teams distribute parallel for is_device_ptr(total)
  for (int i = 0; i < TRIP_COUNT; i++)
    if (total) {
#pragma omp atomic
      *total += i;
    }
}

// With one thread, a later iteration reads what an earlier one has added.
static void check_ordered_iterations(int *total, int *alias) {
  int seen[8];
  *total = 0;
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1)                      \
    map(total[0 : 1], alias[0 : 1], seen)
  for (int i = 0; i < 8; i++) {
    seen[i] = *alias;
#pragma omp atomic
    *total += 2;
  }
  for (int i = 0; i < 8; i++)
    CHECK_EQ(seen[i], 2 * i);
}

// Some bins are beyond those that a team keeps in shared memory, and some precede the pointer.
static void check_histogram(void) {
  enum { BIN_COUNT = 1500, ORIGIN = 10 };
  int counts[BIN_COUNT], expected[BIN_COUNT], *origin = counts + ORIGIN;
  for (int bin = 0; bin < BIN_COUNT; bin++)
    counts[bin] = expected[bin] = bin;
#pragma omp target teams distribute parallel for map(counts)
  for (int i = 0; i < TRIP_COUNT; i++) {
#pragma omp atomic
    origin[i * i % BIN_COUNT - ORIGIN] += i;
  }
  for (int i = 0; i < TRIP_COUNT; i++)
    expected[i * i % BIN_COUNT] += i;
  for (int bin = 0; bin < BIN_COUNT; bin++)
    CHECK_EQ(counts[bin], expected[bin]);
}

int main(void) {
  int total = 1;
  check_operators(TRIP_COUNT);
  check_own_update_is_visible(&total, &total);
  check_unused_null_pointer(NULL);
  check_ordered_iterations(&total, &total);
  check_histogram();
  report_check("atomics");
  return failures;
}
