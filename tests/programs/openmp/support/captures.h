// Lists of variables for regions to capture: `TIMES_64(X, v)` is X(v000) ... X(v333).
#pragma once

#define TIMES_4(X, name) X(name##0) X(name##1) X(name##2) X(name##3)
#define TIMES_16(X, name)                                                                          \
  TIMES_4(X, name##0) TIMES_4(X, name##1) TIMES_4(X, name##2) TIMES_4(X, name##3)
#define TIMES_64(X, name)                                                                          \
  TIMES_16(X, name##0) TIMES_16(X, name##1) TIMES_16(X, name##2) TIMES_16(X, name##3)
#define TIMES_256(X, name)                                                                         \
  TIMES_64(X, name##0) TIMES_64(X, name##1) TIMES_64(X, name##2) TIMES_64(X, name##3)

#define DECLARE(name) int name = ++declared;
#define EXPECT_NEXT(name) mismatch_count |= name != ++expected;

// One region that captures each variable of the list, and nothing else.
#define CAPTURE(LIST)                                                                              \
  {                                                                                                \
    __attribute__((unused)) int declared = opaque(0);                                              \
    LIST(DECLARE)                                                                                  \
    _Pragma("omp parallel num_threads(3)") {                                                       \
      __attribute__((unused)) int expected = 0, mismatch_count = 0;                                \
      LIST(EXPECT_NEXT)                                                                            \
      CHECK(!mismatch_count);                                                                      \
      COUNT(arrivals);                                                                             \
    }                                                                                              \
  }

#pragma omp begin declare target
int arrivals;
#pragma omp end declare target
