// The state and helpers of checks that a whole team runs. See `modes.h`.
#pragma once

#include "check.h"

// More iterations than any team has threads, and a multiple of no team's size.
enum { LEN = 131 };

// A team's own memory, zeroed.
typedef struct {
  int hits[LEN], slot[LEN];
  int count, flag, last;
  long sum;
  omp_lock_t lock, second_lock;
  omp_nest_lock_t nest_lock;
} Scratch;

#define TEAM_CHECK(name) static void name(Scratch *s, int me, int size)

#pragma omp begin declare target
// After a barrier: checks that exactly the first `count` hits are `times`, and clears them.
__attribute__((noinline, unused)) static void expect_hits(Scratch *s, int count, int times) {
  for (int k = omp_get_thread_num(), size = omp_get_num_threads(); k < LEN; k += size) {
    CHECK_EQ(s->hits[k], k < count ? times : 0);
    s->hits[k] = 0;
  }
#pragma omp barrier
}
#pragma omp end declare target
