// `lastprivate` and `linear` take their value from the last iteration, whoever runs it.
// llvm-fails: a combined loop's lastprivate is left uninitialised, and its dynamic loops race
#include "support/check.h"

#define TRIP_COUNTS 1, 2, 40, 41, 120, 333

static void test_combined(int n) {
  int last = -1;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(40) lastprivate(last)   \
    map(last)
  for (int k = 0; k < n; k++)
    last = 2 * k;
  CHECK_EQ(last, 2 * (n - 1));
}

static void test_combined_with_several_variables(int n) {
  long index, pair[2] = {-1, -1}, sum = 0;
  char tag = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(70)                     \
    lastprivate(index, pair, tag) map(index, pair, tag) reduction(+ : sum)
  for (index = 0; index < n; index++) {
    pair[0] = index, pair[1] = -index, tag = 'a' + index % 26;
    sum++;
  }
  CHECK_EQ(index, n);
  CHECK(pair[0] == n - 1 && pair[1] == 1 - n);
  CHECK_EQ(tag, 'a' + (n - 1) % 26);
  CHECK_EQ(sum, n);
}

static void test_combined_and_dynamic(int n) {
  int last = -1;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(40)                     \
    schedule(dynamic, 3) lastprivate(last) map(last)
  for (int k = 0; k < n; k++)
    last = k;
  CHECK_EQ(last, n - 1);
}

static void test_combined_in_blocks(int n) {
  int last = -1;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(40)                     \
    dist_schedule(static) schedule(static) lastprivate(last) map(last)
  for (int k = 0; k < n; k++)
    last = k;
  CHECK_EQ(last, n - 1);
}

static void test_over_teams_alone(int n) {
  int last = -1;
#pragma omp target teams distribute num_teams(3) thread_limit(40) lastprivate(last) map(last)
  for (int k = 0; k < n; k++)
    last = k;
  CHECK_EQ(last, n - 1);
}

// Here each thread's escaping local is its own, unlike the variable of a combined `lastprivate`.
static void test_beside_escaping_locals(int n) {
  int last = -1;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(40) lastprivate(last)   \
    map(last)
  for (int k = 0; k < n; k++) {
    int own = k;
#pragma omp parallel num_threads(1) shared(own)
    own += opaque(1);
    CHECK_EQ(own, k + 1);
    last = own;
  }
  CHECK_EQ(last, n);
}

#define WORKSHARING_LOOPS                                                                          \
  _Pragma("omp for lastprivate(a) schedule(static)") for (int k = 0; k < n; k++) a = k;            \
  _Pragma("omp for lastprivate(b) schedule(static, 4)") for (long k = 0; k < n; k++) b = k;        \
  _Pragma("omp for lastprivate(c) schedule(guided)") for (int k = 0; k < n; k++) c = k;            \
  _Pragma("omp for lastprivate(d) ordered") for (int k = 0; k < n; k++) d = k;                     \
  _Pragma("omp for linear(step : 3)") for (int k = 0; k < n; k++) {                                \
    CHECK_EQ(step, 3 * k);                                                                         \
    step += 3;                                                                                     \
  }                                                                                                \
  _Pragma("omp sections lastprivate(section)") {                                                   \
    section = 1;                                                                                   \
    _Pragma("omp section") section = 2;                                                            \
    _Pragma("omp section") section = 3;                                                            \
  }

static void test_worksharing_loops(int n) {
  for (int generic = 0; generic < 2; generic++) {
    int a = -1, b = -1, c = -1, d = -1, step = 0, section = 0;
    if (generic) {
#pragma omp target map(a, b, c, d, step, section)
      if (opaque(1))
#pragma omp parallel num_threads(40)
      { WORKSHARING_LOOPS }
    } else {
#pragma omp target parallel num_threads(40) map(a, b, c, d, step, section)
      { WORKSHARING_LOOPS }
    }
    CHECK_EQ(a, n - 1);
    CHECK_EQ(b, n - 1);
    CHECK_EQ(c, n - 1);
    CHECK_EQ(d, n - 1);
    CHECK_EQ(step, 3 * n);
    CHECK_EQ(section, 3);
  }
}

int main(void) {
  RUN_FOR(test_combined, TRIP_COUNTS);
  RUN_FOR(test_combined_with_several_variables, TRIP_COUNTS);
  RUN_FOR(test_combined_and_dynamic, TRIP_COUNTS);
  RUN_FOR(test_combined_in_blocks, TRIP_COUNTS);
  RUN_FOR(test_over_teams_alone, TRIP_COUNTS);
  RUN_FOR(test_beside_escaping_locals, 1, 100);
  RUN_FOR(test_worksharing_loops, TRIP_COUNTS);
  return failures != 0;
}
