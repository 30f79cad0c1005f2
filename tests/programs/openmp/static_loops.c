// Static worksharing loops, in every kind of team.
// llvm-fails: its largest chunks overflow
#include "support/team.h"

#pragma omp begin declare target
TEAM_CHECK(no_schedule) {
  for (int n = 0; n <= LEN; n += n < 2 ? 1 : 43) {
#pragma omp for
    for (int k = 0; k < n; k++)
      COUNT(s->hits[k]);
    expect_hits(s, n, 1);
  }
}

TEAM_CHECK(one_block_each) {
  for (int n = 3; n <= LEN; n += 64) {
    int previous = -1, own_count = 0;
#pragma omp for schedule(static)
    for (int k = 0; k < n; k++) {
      CHECK(previous < 0 || k == previous + 1);
      previous = k;
      own_count++;
      COUNT(s->hits[k]);
    }
    CHECK(own_count <= (n + size - 1) / size);
    expect_hits(s, n, 1);
  }
}

TEAM_CHECK(chunks_are_round_robin) {
  static const int chunks[] = {1, 3, 64, LEN, 2147483647};
  for (int c = 0; c < LENGTH(chunks); c++) {
#pragma omp for schedule(static, chunks[c])
    for (int k = 0; k < LEN; k++) {
      CHECK_EQ(me, k / chunks[c] % size);
      COUNT(s->hits[k]);
    }
    expect_hits(s, LEN, 1);
  }
}

// So the second loop may read what the first wrote, with no barrier between.
TEAM_CHECK(equal_loops_are_split_alike) {
#pragma omp for schedule(static) nowait
  for (int k = 0; k < LEN; k++)
    s->slot[k] = me + 1;
#pragma omp for schedule(static)
  for (long k = 0; k < LEN; k++)
    s->hits[k] = s->slot[k] - me;
  expect_hits(s, LEN, 1);
}

TEAM_CHECK(modifiers) {
#pragma omp for schedule(monotonic : static, 2) nowait
  for (int k = 0; k < LEN; k++)
    COUNT(s->hits[k]);
#pragma omp for schedule(nonmonotonic : static) nowait
  for (int k = 0; k < LEN; k++)
    COUNT(s->hits[k]);
#pragma omp for simd schedule(simd : static, 4) nowait
  for (int k = 0; k < LEN; k++)
    COUNT(s->hits[k]);
#pragma omp for order(concurrent)
  for (int k = 0; k < LEN; k++)
    COUNT(s->hits[k]);
  expect_hits(s, LEN, 4);
}

TEAM_CHECK(index_types_at_their_ends) {
#pragma omp for nowait
  for (int k = 2147483647 - LEN; k < 2147483647; k++)
    COUNT(s->hits[2147483646 - k]);
#pragma omp for schedule(static, 2) nowait
  for (unsigned k = ~0u; k > ~0u - LEN; k--)
    COUNT(s->hits[~k]);
#pragma omp for schedule(static) nowait
  for (long k = -(1L << 62); k < -(1L << 62) + LEN * (1L << 40); k += 1L << 40)
    COUNT(s->hits[(k + (1L << 62)) >> 40]);
#pragma omp for schedule(static, 7) nowait
  for (unsigned long k = ~0ul - LEN; k != ~0ul; k++)
    COUNT(s->hits[~k - 1]);
#pragma omp for
  for (int *hit = s->hits; hit < s->hits + LEN; hit++)
    COUNT(*hit);
  expect_hits(s, LEN, 5);
}

TEAM_CHECK(collapsed) {
#pragma omp for collapse(3) nowait
  for (int i = 0; i < 4; i++)
    for (int j = 4; j >= 0; j--)
      for (int k = 0; k < 12; k += 2)
        COUNT(s->hits[i * 30 + j * 6 + k / 2]);
#pragma omp for collapse(2)
  for (int i = 0; i < 15; i++)
    for (int j = 0; j <= i; j++)
      COUNT(s->hits[i * (i + 1) / 2 + j]);
  expect_hits(s, 120, 2);
}
#pragma omp end declare target

#define CHECKS(X)                                                                                  \
  X(no_schedule) X(one_block_each) X(chunks_are_round_robin) X(equal_loops_are_split_alike)        \
  X(modifiers) X(index_types_at_their_ends) X(collapsed)
#include "support/modes.h"
