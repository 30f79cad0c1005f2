// A region receives each variable that it captures, from none up to the runtime's limit.
// levels: 0
// llvm-fails: it traps above 64 captures
#include "support/captures.h"
#include "support/check.h"

#define NONE(X)
#define SEVENTEEN(X) TIMES_16(X, v) X(w)
// One more than the main thread can publish without allocating from its data-sharing stack.
#define THIRTY_THREE(X) TIMES_16(X, u) SEVENTEEN(X)
#define SIXTY_FIVE(X) TIMES_64(X, v) X(w)
#define MAX_CAPTURES(X) TIMES_256(X, v)

static void test_from_serial_code(void) {
#pragma omp target
  {
    CAPTURE(NONE)
    CAPTURE(SIXTY_FIVE)
    CAPTURE(THIRTY_THREE)
  }
#pragma omp target update from(arrivals)
  CHECK_EQ(arrivals, 3 * 3);
}

// Without workers to dispatch it to, the runtime must call the region with each as an argument.
static void test_within_a_region(void) {
#pragma omp target parallel num_threads(2)
  {
    CAPTURE(SEVENTEEN)
    CAPTURE(SIXTY_FIVE)
    CAPTURE(MAX_CAPTURES)
  }
#pragma omp target update from(arrivals)
  CHECK_EQ(arrivals, 3 * 3 + 2 * 3);
}

static void test_scalars_of_each_type(void) {
  char small = -3;
  float single = 1.5f;
  double real = -2.25;
  long wide = -(1L << 40);
  int runs = 0;
#pragma omp target map(runs)
  if (opaque(1))
#pragma omp parallel num_threads(3) firstprivate(small, single, real, wide)
    if (small++ == -3 && single == 1.5f && real == -2.25 && wide == -(1L << 40))
      COUNT(runs);
  CHECK_EQ(runs, 3);
}

int main(void) {
  RUN(test_from_serial_code);
  RUN(test_within_a_region);
  RUN(test_scalars_of_each_type);
  return failures != 0;
}
