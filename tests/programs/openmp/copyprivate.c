// `single copyprivate` broadcasts variables of any size, in every kind of team.
// llvm-fails: it has no __kmpc_copyprivate
#include "support/team.h"

#define EXTRA_CHECKS RUN(test_many_teams)

#pragma omp begin declare target
TEAM_CHECK(scalars) {
  char small = 0;
  int number = -1;
  double real = -1;
  Scratch *pointer = 0;
#pragma omp single copyprivate(small, number, real, pointer)
  {
    small = 7;
    number = s->last = me + 100;
    real = 0.5;
    pointer = s;
  }
  CHECK_EQ(small, 7);
  CHECK_EQ(number, s->last);
  CHECK(real == 0.5);
  CHECK(pointer == s);
}

TEAM_CHECK(an_array) {
  short values[37] = {0};
#pragma omp single copyprivate(values)
  for (int k = 0; k < 37; k++)
    values[k] = k + 1;
  for (int k = 0; k < 37; k += 6)
    CHECK_EQ(values[k], k + 1);
}

// The source changes its copy at once, so the others must be done with it.
TEAM_CHECK(repeated_broadcasts) {
  for (int round = 0; round < 4; round++) {
    int value = -1;
#pragma omp single copyprivate(value)
    value = s->count++;
    CHECK_EQ(value, round);
    value = opaque(-2);
  }
}
#pragma omp end declare target

// The runtime has a few buffers for all the device, which teams acquire one at a time.
static void test_many_teams(void) {
#pragma omp target teams num_teams(9) thread_limit(64)
#pragma omp parallel
  {
    int value = -1;
#pragma omp single copyprivate(value)
    value = omp_get_team_num();
    CHECK_EQ(value, omp_get_team_num());
  }
}

#define CHECKS(X) X(scalars) X(an_array) X(repeated_broadcasts)
#include "support/modes.h"
