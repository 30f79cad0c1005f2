// One translation unit of mixed_objects.c. THIS_UNIT and OTHER_UNIT add a unit's prefix to a name.
#include <omp.h>

#pragma omp begin declare target
long OTHER_UNIT(sum_in_region)(int length);
int OTHER_UNIT(get_thread_state)(void);

long THIS_UNIT(sum_in_region)(int length) {
  long sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < length; i++)
    sum += i;
  return sum;
}

int THIS_UNIT(get_thread_state)(void) {
  return omp_get_level() * 1000000 + omp_get_num_threads() * 1000 + omp_get_thread_num();
}
#pragma omp end declare target

// Returns a bit for each kernel whose result is incorrect.
int THIS_UNIT(run_kernels)(int length) {
  long expected = length * (length - 1) / 2, combined_sum = 0, own_sum = 0, other_sum = 0;
  long teams_sum = 0;
  int mismatch_count = 0;
#pragma omp target teams distribute parallel for num_teams(3) reduction(+ : combined_sum)
  for (int i = 0; i < length; i++)
    combined_sum += i;
#pragma omp target teams num_teams(2) reduction(+ : own_sum)
  own_sum += THIS_UNIT(sum_in_region)(length);
  // Without LTO the call is unseen, so the reduction's callbacks read their context from memory.
#pragma omp target teams distribute num_teams(70) reduction(+ : teams_sum)
  for (int i = 0; i < 70; i++) {
#pragma omp parallel
#pragma omp masked
    teams_sum += i + OTHER_UNIT(get_thread_state)() / 1000000;
  }
#pragma omp target map(from : other_sum)
  other_sum = OTHER_UNIT(sum_in_region)(length);
#pragma omp target parallel num_threads(40) reduction(+ : mismatch_count)
  {
    mismatch_count += OTHER_UNIT(get_thread_state)() != 1040000 + omp_get_thread_num();
    mismatch_count += OTHER_UNIT(sum_in_region)(5) != 10;
  }
  return (combined_sum != expected) | (own_sum != 2 * expected) << 1 |
         (other_sum != expected) << 2 | (mismatch_count != 0) << 3 | (teams_sum != 35 * 71) << 4;
}
