// Simple and nestable locks, contended within a warp, across warps and across teams.
// llvm-fails: it has no nestable locks
#include "support/team.h"

#pragma omp begin declare target
omp_lock_t device_lock;
int occupied;

TEAM_CHECK(set_and_unset) {
#pragma omp single
  omp_init_lock(&s->lock);
  for (int k = 0; k <= me % 2; k++) {
    omp_set_lock(&s->lock);
    s->count++;
    omp_unset_lock(&s->lock);
  }
#pragma omp barrier
  CHECK_EQ(s->count, size + size / 2);
#pragma omp single
  omp_destroy_lock(&s->lock);
}

TEAM_CHECK(test_takes_the_lock) {
#pragma omp single
  omp_init_lock_with_hint(&s->lock, omp_sync_hint_contended);
  int acquired = omp_test_lock(&s->lock);
  if (acquired)
    s->count++;
#pragma omp barrier
  CHECK_EQ(s->count, 1);
  if (!acquired)
    CHECK(!omp_test_lock(&s->lock));
#pragma omp barrier
  if (acquired)
    omp_unset_lock(&s->lock);
#pragma omp barrier
  while (!omp_test_lock(&s->lock))
    ;
  s->sum++;
  omp_unset_lock(&s->lock);
#pragma omp barrier
  CHECK_EQ(s->sum, size);
}

TEAM_CHECK(two_locks_hand_over_hand) {
#pragma omp single
  {
    omp_init_lock(&s->lock);
    omp_init_lock(&s->second_lock);
  }
  omp_set_lock(&s->lock);
  int ticket = s->count++;
  omp_set_lock(&s->second_lock);
  omp_unset_lock(&s->lock);
  CHECK_EQ(s->last++, ticket);
  omp_unset_lock(&s->second_lock);
}

TEAM_CHECK(nest_lock_counts) {
#pragma omp single
  omp_init_nest_lock(&s->nest_lock);
  omp_set_nest_lock(&s->nest_lock);
  omp_set_nest_lock(&s->nest_lock);
  CHECK_EQ(omp_test_nest_lock(&s->nest_lock), 3);
  omp_unset_nest_lock(&s->nest_lock);
  omp_unset_nest_lock(&s->nest_lock);
  s->count++;
  omp_unset_nest_lock(&s->nest_lock);
#pragma omp barrier
  CHECK_EQ(s->count, size);
#pragma omp single
  omp_destroy_nest_lock(&s->nest_lock);
}

TEAM_CHECK(nest_lock_has_one_owner) {
#pragma omp single
  omp_init_nest_lock_with_hint(&s->nest_lock, omp_sync_hint_uncontended);
  if (me == size - 1)
    CHECK_EQ(omp_test_nest_lock(&s->nest_lock), 1);
#pragma omp barrier
  CHECK_EQ(omp_test_nest_lock(&s->nest_lock), me == size - 1 ? 2 : 0);
#pragma omp barrier
  if (me == size - 1) {
    omp_unset_nest_lock(&s->nest_lock);
    omp_unset_nest_lock(&s->nest_lock);
  }
}

// A zeroed lock is unlocked, as programs that map their locks assume.
TEAM_CHECK(across_teams) {
  if (me % 16 == 0) {
    omp_set_lock(&device_lock);
    CHECK_EQ(occupied, 0);
    occupied = opaque(1);
    occupied = opaque(0);
    omp_unset_lock(&device_lock);
  }
}
#pragma omp end declare target

#define ANY_TEAM_SIZE
#define CHECKS(X)                                                                                  \
  X(set_and_unset) X(test_takes_the_lock) X(two_locks_hand_over_hand) X(nest_lock_counts)          \
  X(nest_lock_has_one_owner) X(across_teams)
#include "support/modes.h"
