// `critical` excludes lanes, warps and teams, and publishes what it guards.
// llvm-fails: it has no __kmpc_critical_with_hint
#include "support/team.h"

#pragma omp begin declare target
int occupied;

TEAM_CHECK(unnamed) {
#pragma omp critical
  s->slot[s->count++] = me;
#pragma omp barrier
  CHECK_EQ(s->count, size);
  s->hits[s->slot[me]]++;
#pragma omp barrier
  expect_hits(s, size, 1);
}

TEAM_CHECK(one_name_within_another) {
#pragma omp critical(outer)
  {
    s->count++;
#pragma omp critical(inner) hint(omp_sync_hint_contended)
    s->sum += me;
  }
#pragma omp barrier
  CHECK_EQ(s->count, size);
  CHECK_EQ(s->sum, size * (size - 1) / 2);
}

TEAM_CHECK(under_divergence) {
  if (me % 3 == 1) {
#pragma omp critical(split)
    s->count += 1;
  } else if (me % 3 == 2) {
#pragma omp critical(split)
    s->count += 1000;
  }
#pragma omp barrier
  CHECK_EQ(s->count, (size + 1) / 3 + size / 3 * 1000);
}

TEAM_CHECK(in_a_dynamic_loop) {
#pragma omp for schedule(dynamic)
  for (int k = 0; k < 40; k++)
#pragma omp critical(loop)
    s->sum += k;
  CHECK_EQ(s->sum, 780);
}

// OpenMP guarantees this only within a team. CUDA programmers expect it of the whole device.
TEAM_CHECK(across_teams) {
  if (me % 16 == 0) {
#pragma omp critical(device)
    {
      CHECK_EQ(occupied, 0);
      occupied = opaque(1);
      occupied = opaque(0);
    }
  }
}
#pragma omp end declare target

#define CHECKS(X)                                                                                  \
  X(unnamed) X(one_name_within_another) X(under_divergence) X(in_a_dynamic_loop) X(across_teams)
#include "support/modes.h"
