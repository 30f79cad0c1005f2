// Memory of run-time size is on the stack if it fits, and otherwise on the heap until the return.
// levels: 2
// needs-passes: the larger arrays overflow the stack
#include "../openmp/support/check.h"
#include <stdint.h>

#pragma omp begin declare target
__attribute__((noinline)) static uintptr_t use_arrays(int first_length, int second_length) {
  volatile int *first = __builtin_alloca(first_length * sizeof(int));
  volatile int *second = __builtin_alloca_with_align(second_length * sizeof(int), 512);
  first[0] = first[first_length - 1] = 1;
  second[0] = second[second_length - 1] = 2;
  CHECK(first[0] == 1 && first[first_length - 1] == 1 && (uintptr_t)second % 64 == 0);
  return (uintptr_t)first;
}

// The arrays must leave enough of the stack for the deeper calls.
__attribute__((noinline)) static int nest(int length, int depth) {
  volatile int *array = __builtin_alloca(length * sizeof(int));
  array[length - 1] = depth;
  return depth ? nest(length, depth - 1) + array[length - 1] : 0;
}
#pragma omp end declare target

static void test_lanes_with_different_sizes(void) {
#pragma omp target parallel for num_threads(4)
  for (int i = 0; i < 4; i++)
    use_arrays(i % 2 ? 500 : 20000, i / 2 ? 500 : 20000);
}

// A leak would give each call a new address.
static void test_memory_is_released(void) {
  int length = 1 << 20;
#pragma omp target
  {
    uintptr_t addresses[8];
    int repeat_count = 0;
    for (int call = 0; call < 8; call++) {
      addresses[call] = use_arrays(length, length);
      for (int earlier = 0; earlier < call; earlier++)
        repeat_count += addresses[earlier] == addresses[call];
    }
    CHECK(repeat_count > 0);
  }
}

static void test_recursion(void) {
  int length = 200;
#pragma omp target
  CHECK_EQ(nest(length, 16), 136);
}

int main(void) {
  RUN(test_lanes_with_different_sizes);
  RUN(test_memory_is_released);
  RUN(test_recursion);
  return failures != 0;
}
