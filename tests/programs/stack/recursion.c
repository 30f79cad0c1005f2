// Recursion gets more than NVIDIA's default stack of 1 KiB, and an overflow ends with a message.
// needs-passes: only the passes check the depth
#include "../libc/support/child.h"
#include "../openmp/support/check.h"

enum { FRAME_INTS = 32, LARGE_FRAME_INTS = 5000 };

#pragma omp begin declare target
__attribute__((noinline)) static int sum_to(int depth) {
  int frame[FRAME_INTS];
  frame[depth % FRAME_INTS] = depth;
  return depth ? sum_to(depth - 1) + frame[opaque(depth) % FRAME_INTS] : 0;
}

// Larger than AMD's default stack of 16 KiB.
__attribute__((noinline)) static int sum_in_large_frame(int depth) {
  int frame[LARGE_FRAME_INTS];
  frame[depth % LARGE_FRAME_INTS] = frame[LARGE_FRAME_INTS - 1] = depth;
  return sum_to(frame[opaque(depth) % LARGE_FRAME_INTS]) + frame[LARGE_FRAME_INTS - 1] - depth;
}
#pragma omp end declare target

static void recurse(int depth) {
#pragma omp target parallel for num_threads(3)
  for (int i = 0; i < 3; i++)
    CHECK_EQ(sum_in_large_frame(depth - i), (depth - i) * (depth - i + 1) / 2);
  report_check("depth %d", depth);
}

int main(int argc, char **argv) {
  if (argc > 1)
    return recurse(atoi(argv[1])), failures;
  recurse(16);
  failures += expect_abort("100000", "set LIBOMPTARGET_STACK_SIZE to a larger number");
  setenv("LIBOMPTARGET_STACK_SIZE", "100000", 1);
  ChildResult result = run_child("200");
  return failures + check_child_result(result.status == 0, "larger stack", result);
}
