// The clauses of `distribute parallel for` that merging its two loops could break.
#include "../openmp/support/check.h"

enum { TRIP_COUNT = 1000, TEAM_COUNT = 3, THREAD_COUNT = 64, CHUNK = 128 };

// Chunks go to teams round-robin. A thread's `firstprivate` copy lasts at least for one chunk.
static void check_dist_schedule_with_modified_firstprivate(void) {
  int teams[TRIP_COUNT], earlier_counts[TRIP_COUNT], earlier_count = 0;
#pragma omp target teams distribute parallel for num_teams(TEAM_COUNT) thread_limit(THREAD_COUNT)  \
    dist_schedule(static, CHUNK) schedule(static, 1) firstprivate(earlier_count)                   \
    map(from : teams, earlier_counts)
  for (int i = 0; i < TRIP_COUNT; i++) {
    teams[i] = omp_get_team_num();
    earlier_counts[i] = earlier_count++;
  }
  for (int i = 0; i < TRIP_COUNT; i++) {
    CHECK_EQ(teams[i], i / CHUNK % TEAM_COUNT);
    CHECK_EQ(earlier_counts[i], i % CHUNK / THREAD_COUNT);
  }
}

// Each team contributes the maximum of its own iterations.
static void check_sum_of_team_maxima(void) {
  int sum = 0, teams[TRIP_COUNT], maxima[TEAM_COUNT] = {0}, expected = 0;
#pragma omp target teams num_teams(TEAM_COUNT) reduction(+ : sum) map(from : teams)
#pragma omp distribute parallel for reduction(max : sum)
  for (int i = 0; i < TRIP_COUNT; i++) {
    teams[i] = omp_get_team_num();
    sum = i > sum ? i : sum;
  }
  for (int i = 0; i < TRIP_COUNT; i++)
    maxima[teams[i]] = i;
  for (int team = 0; team < TEAM_COUNT; team++)
    expected += maxima[team];
  CHECK_EQ(sum, expected);
}

typedef struct {
  int modulus, value;
} Residue;

#pragma omp declare reduction(add:Residue : omp_out.value =                                        \
                                  (omp_out.value + omp_in.value) % omp_out.modulus)                \
    initializer(omp_priv = (Residue){omp_orig.modulus, 0})

static void check_initializer_that_reads_original(void) {
  Residue residue = {97, 5};
#pragma omp target teams distribute parallel for num_teams(TEAM_COUNT) reduction(add : residue)
  for (int i = 0; i < TRIP_COUNT; i++)
    residue.value = (residue.value + i) % residue.modulus;
  CHECK_EQ(residue.modulus, 97);
  CHECK_EQ(residue.value, (5 + TRIP_COUNT * (TRIP_COUNT - 1) / 2) % 97);
}

static void check_lastprivate(int length) {
  int last = -1, sum = 0;
#pragma omp target teams distribute parallel for num_teams(TEAM_COUNT) thread_limit(THREAD_COUNT)  \
    lastprivate(last) reduction(+ : sum) map(last)
  for (int i = 0; i < length; i++) {
    last = 2 * i;
    sum++;
  }
  CHECK_EQ(last, 2 * (length - 1));
  CHECK_EQ(sum, length);
}

// Two loops with the same static schedule map each iteration to the same thread.
static void check_static_schedule(int length) {
  int owners[2][TRIP_COUNT], visit_counts[TRIP_COUNT] = {0};
  for (int run = 0; run < 2; run++) {
#pragma omp target teams distribute parallel for num_teams(TEAM_COUNT) thread_limit(THREAD_COUNT)  \
    schedule(static) map(owners, visit_counts)
    for (int i = 0; i < length; i++) {
      owners[run][i] = omp_get_team_num() * THREAD_COUNT + omp_get_thread_num();
      COUNT(visit_counts[i]);
    }
  }
  for (int i = 0; i < TRIP_COUNT; i++) {
    CHECK_EQ(visit_counts[i], i < length ? 2 : 0);
    CHECK(i >= length || owners[0][i] == owners[1][i]);
  }
}

// With one chunk for each team, each thread has one contiguous block of it.
static void check_static_schedule_in_one_chunk(void) {
  int owners[TRIP_COUNT], change_count = 0;
#pragma omp target teams distribute parallel for num_teams(TEAM_COUNT) thread_limit(THREAD_COUNT)  \
    dist_schedule(static) schedule(static) map(from : owners)
  for (int i = 0; i < TRIP_COUNT; i++)
    owners[i] = omp_get_team_num() * THREAD_COUNT + omp_get_thread_num();
  for (int i = 1; i < TRIP_COUNT; i++)
    change_count += owners[i] != owners[i - 1];
  CHECK(change_count < TEAM_COUNT * THREAD_COUNT);
}

// Loop variables that end at the limits of their types.
static void check_bounds_at_type_limits(int length) {
  long signed_sum = 0, unsigned_sum = 0;
#pragma omp target teams distribute parallel for num_teams(TEAM_COUNT) reduction(+ : signed_sum)
  for (int i = __INT_MAX__ - length; i < __INT_MAX__; i++)
    signed_sum += __INT_MAX__ - i;
#pragma omp target teams distribute parallel for num_teams(TEAM_COUNT) reduction(+ : unsigned_sum)
  for (unsigned i = ~0u - length; i < ~0u; i++)
    unsigned_sum += ~0u - i;
  CHECK_EQ(signed_sum, length * (length + 1) / 2);
  CHECK_EQ(unsigned_sum, length * (length + 1) / 2);
}

// A thread keeps such an array in registers.
static void check_small_array_reduction(void) {
  double sums[5] = {1, 2, 3, 4, 5};
  int maxima[3] = {0};
#pragma omp target teams distribute parallel for reduction(+ : sums) reduction(max : maxima)
  for (int i = 0; i < TRIP_COUNT; i++) {
    sums[i % 5] += i % 5;
    if (maxima[i % 3] < i)
      maxima[i % 3] = i;
  }
  for (int group = 0; group < 5; group++)
    CHECK_EQ(sums[group], group + 1 + group * TRIP_COUNT / 5);
  for (int i = TRIP_COUNT - 3; i < TRIP_COUNT; i++)
    CHECK_EQ(maxima[i % 3], i);
}

int main(void) {
  RUN(check_small_array_reduction);
  RUN(check_dist_schedule_with_modified_firstprivate);
  RUN(check_sum_of_team_maxima);
  RUN(check_initializer_that_reads_original);
  RUN_FOR(check_lastprivate, 1, THREAD_COUNT, TEAM_COUNT * THREAD_COUNT + 1, TRIP_COUNT);
  RUN_FOR(check_static_schedule, 0, 1, THREAD_COUNT + 1, TRIP_COUNT);
  RUN(check_static_schedule_in_one_chunk);
  RUN_FOR(check_bounds_at_type_limits, 0, 1, TRIP_COUNT);
  return failures;
}
