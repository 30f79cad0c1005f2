// The `main` of a program of `TEAM_CHECK`s. It runs each one that `CHECKS` lists in every kind of
// team, at sizes below, at and above a warp's. A program defines `ANY_TEAM_SIZE` if the runtime
// may give its regions fewer threads than they request, and `EXTRA_CHECKS` to run its own too.
#pragma once

#include "team.h"

enum { TEAMS = 2 };

#define AS_ENUMERATOR(name) check_##name,
#define AS_NAME(name) #name,
#define AS_CASE(name)                                                                              \
  case check_##name:                                                                               \
    name(&team->scratch, me, size);                                                                \
    break;

enum { CHECKS(AS_ENUMERATOR) CHECK_COUNT };

typedef struct {
  Scratch scratch;
  int size, finished, announced;
} Team;

#pragma omp begin declare target
Team teams[TEAMS];

static void run_team_check(int check, Team *team) {
  int me = omp_get_thread_num(), size = omp_get_num_threads();
  if (me == 0)
    team->size = size;
  switch (check) { CHECKS(AS_CASE) }
  COUNT(team->finished);
}
#pragma omp end declare target

// The team is the whole block.
static void spmd(int check, int threads) {
#pragma omp target teams num_teams(TEAMS) thread_limit(threads)
#pragma omp parallel
  run_team_check(check, &teams[omp_get_team_num()]);
}

// The team is the block's first threads. Without optimisation the kernel is generic.
static void generic_spmd(int check, int threads) {
#pragma omp target teams distribute num_teams(TEAMS) thread_limit(192) dist_schedule(static, 1)
  for (int team = 0; team < TEAMS; team++) {
    teams[team].announced = 1;
#pragma omp parallel num_threads(threads)
    run_team_check(check, &teams[team]);
  }
}

// The block has an extra warp, so its size is as odd as the team's.
static void generic(int check, int threads) {
#pragma omp target teams num_teams(TEAMS) thread_limit(threads)
  {
    int team = opaque(omp_get_team_num());
#pragma omp parallel
    run_team_check(check, &teams[team]);
  }
}

// Neighbouring lanes are teams of one, which share a warp and nothing else.
static void nested(int check, int threads) {
#pragma omp target parallel for num_threads(TEAMS)
  for (int team = 0; team < TEAMS; team++)
#pragma omp parallel num_threads(threads)
    run_team_check(check, &teams[team]);
}

// No region at all: the constructs bind to the initial thread's implicit one.
static void initial_thread(int check, int threads) {
#pragma omp target
  for (int team = 0; team < TEAMS; team++)
    run_team_check(check, &teams[team]);
}

static void run(int check, const char *mode, void launch(int, int), int threads, int fewest) {
  static const char *const names[] = {CHECKS(AS_NAME)};
  CLEAR(teams);
#pragma omp target update to(teams)
  launch(check, threads);
#pragma omp target update from(teams)
  for (Team *team = teams; team < teams + TEAMS; team++) {
    CHECK_EQ(team->finished, team->size);
#ifdef ANY_TEAM_SIZE
    fewest = 1;
#endif
    if (team->size < fewest || team->size > threads)
      CHECK_EQ(team->size, threads);
  }
  report_check("%s, %s, %d threads", names[check], mode, threads);
}

int main(void) {
  static const int sizes[] = {1, 5, 33, 64, 100};
  for (int check = 0; check < CHECK_COUNT; check++) {
    for (const int *n = sizes; n < sizes + LENGTH(sizes); n++) {
      // A generic team may be rounded down to whole warps.
      int fewest = *n < 64 ? 1 : 64;
      run(check, "SPMD", spmd, *n, *n);
      run(check, "generic-SPMD", generic_spmd, *n, fewest);
      run(check, "generic", generic, *n, fewest);
    }
    run(check, "nested", nested, 3, 1);
    run(check, "initial thread", initial_thread, 1, 1);
  }
#ifdef EXTRA_CHECKS
  EXTRA_CHECKS;
#endif
  return failures != 0;
}
