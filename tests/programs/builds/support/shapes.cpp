#include "shapes.h"

#include <omp.h>

#pragma omp begin declare target
int Square::area() const { return side * side; }
int Square::sides() const { return 4; }

volatile int construction_order;
__attribute__((init_priority(200))) Signer second(2);

// The other translation unit has a function of this name too.
static int step(int value) { return value + 1000; }
static int negate(int value) { return -value; }
Operation foreign_operation(int which) { return which ? negate : step; }

int compute_sum(const int *numbers, int count) {
  int total = 0;
  for (int i = 0; i < count; i++)
    total += numbers[i];
  return total;
}

int encode_region_state() {
  return 10000 * omp_get_level() + 100 * omp_get_num_threads() + omp_get_thread_num();
}

void add_partial_sum(int *sum, int count) {
#pragma omp for schedule(dynamic, 3)
  for (int i = 0; i < count; i++) {
#pragma omp atomic
    *sum += i;
  }
}

int sum_in_new_region(int count) {
  int sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < count; i++)
    sum += i;
  return sum;
}
#pragma omp end declare target

int sum_in_own_kernel(int count) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < count; i++)
    sum += i;
  return sum;
}
