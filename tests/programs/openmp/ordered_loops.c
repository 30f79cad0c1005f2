// `ordered` blocks and doacross loops, in every kind of team.
// flags: -fopenmp-version=52
// llvm-fails: it has no doacross loops
#include "support/team.h"

#define CHECK_ORDER(k) CHECK_EQ(s->count++, k)

#pragma omp begin declare target
TEAM_CHECK(ordered_under_each_schedule) {
  enum { N = 70 };
#pragma omp for ordered
  for (int k = 0; k < N; k++)
#pragma omp ordered
    CHECK_ORDER(k);
#pragma omp for ordered schedule(static)
  for (unsigned k = N; k < 2u * N; k++)
#pragma omp ordered
    CHECK_ORDER(k);
#pragma omp for ordered schedule(dynamic, 3)
  for (long k = 2 * N; k < opaque(3 * N); k++)
#pragma omp ordered
    CHECK_ORDER(k);
#pragma omp for ordered schedule(guided)
  for (unsigned long k = 3 * N; k < opaque(4 * N); k++)
#pragma omp ordered
    CHECK_ORDER(k);
#pragma omp for ordered schedule(runtime)
  for (unsigned k = 4 * N; k < opaque(5 * N); k++)
#pragma omp ordered
    CHECK_ORDER(k);
  CHECK_EQ(s->count, 5 * N);
}

TEAM_CHECK(iterations_may_skip_the_block) {
#pragma omp for ordered schedule(static, 2)
  for (int k = 0; k < LEN; k++) {
    COUNT(s->hits[k]);
    if (k % 5 == 3) {
#pragma omp ordered
      CHECK_ORDER(k / 5);
    }
  }
  expect_hits(s, LEN, 1);
}

TEAM_CHECK(ordered_loops_overlap) {
  for (int loop = 0; loop < 6; loop++)
#pragma omp for ordered schedule(dynamic) nowait
    for (int k = 0; k < 9; k++)
#pragma omp ordered
      CHECK_EQ(s->slot[loop]++, k);
#pragma omp barrier
  for (int loop = 0; loop < 6; loop++)
    CHECK_EQ(s->slot[loop], 9);
}

TEAM_CHECK(doacross_chain) {
#pragma omp for ordered(1)
  for (int k = 1; k < LEN; k++) {
#pragma omp ordered doacross(sink : k - 1)
    s->slot[k] = s->slot[k - 1] + k;
#pragma omp ordered doacross(source :)
  }
  CHECK_EQ(s->slot[LEN - 1], LEN * (LEN - 1) / 2);
}

// Pascal's triangle, in a square of 11.
TEAM_CHECK(doacross_wavefront) {
#pragma omp for ordered(2) schedule(dynamic)
  for (int i = 0; i < 11; i++)
    for (int j = 0; j < 11; j++) {
#pragma omp ordered doacross(sink : i - 1, j) doacross(sink : i, j - 1)
      s->slot[i * 11 + j] = i && j ? s->slot[(i - 1) * 11 + j] + s->slot[i * 11 + j - 1] : 1;
#pragma omp ordered doacross(source :)
    }
  CHECK_EQ(s->slot[120], 184756);
}

TEAM_CHECK(doacross_downwards_then_plain) {
#pragma omp for ordered(1) schedule(static, 3)
  for (long k = LEN - 3; k >= 0; k--) {
#pragma omp ordered doacross(sink : k + 2)
    s->slot[k] = s->slot[k + 2] + 1;
#pragma omp ordered doacross(source :)
  }
  CHECK_EQ(s->slot[0], LEN / 2);
  // Whatever the runtime did to the doacross loop's schedule must end with it.
#pragma omp for schedule(static, 1)
  for (int k = 0; k < LEN; k++)
    CHECK_EQ(me, k % size);
}
#pragma omp end declare target

#define CHECKS(X)                                                                                  \
  X(ordered_under_each_schedule) X(iterations_may_skip_the_block) X(ordered_loops_overlap)         \
  X(doacross_chain) X(doacross_wavefront) X(doacross_downwards_then_plain)
#include "support/modes.h"
