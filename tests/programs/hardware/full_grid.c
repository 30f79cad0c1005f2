// Synchronization across teams, in grids far larger than a GPU holds at once. Only a GPU can show a
// missing fence or a wait for a team that is not resident, so the sizes grow there.
// levels: 2
// llvm-fails: its critical sections do not exclude other teams, and its heap does not grow
#include "../openmp/support/check.h"
#include <stdlib.h>

enum { THREADS = 64, LIST_COUNT = 64 };

static int team_count, round_count;

// Each round's inputs differ, so a stale partial result gives a wrong sum.
static void test_reductions(void) {
  for (long round = 0, count = (long)team_count * THREADS; round < round_count; round++) {
    long sum = 0, largest = 0;
#pragma omp target teams distribute parallel for num_teams(team_count) thread_limit(THREADS)       \
    reduction(+ : sum) reduction(max : largest)
    for (long i = 0; i < count; i++)
      sum += i + round, largest = i + round > largest ? i + round : largest;
    CHECK(sum == count * (count - 1) / 2 + count * round && largest == count - 1 + round);
  }
}

// The two counters are on different cache lines, and only the lock orders their plain accesses.
static void test_critical(void) {
  long counters[64] = {0};
#pragma omp target teams num_teams(team_count) thread_limit(THREADS) map(counters)
#pragma omp parallel
  if (omp_get_thread_num() % 32 == 0) {
#pragma omp critical
    {
      CHECK_EQ(counters[0], counters[63]);
      counters[0]++, counters[63]++;
    }
  }
  CHECK(counters[0] >= team_count && counters[0] == counters[63]);
}

// Each thread frees a block that another multiprocessor allocated and filled.
static void test_heap(void) {
  long *lists[LIST_COUNT] = {0};
  for (int round = 0; round <= round_count / 10; round++) {
#pragma omp target teams distribute parallel for num_teams(team_count) thread_limit(THREADS)       \
    map(lists)
    for (int i = 0; i < team_count * THREADS; i++) {
      long length = 2 + i % 40, *block = malloc(length * sizeof *block);
      CHECK(block);
      if (!block)
        continue;
      block[0] = block[length - 1] = length;
#pragma omp flush
      block = __atomic_exchange_n(&lists[i % LIST_COUNT], block, __ATOMIC_RELAXED);
#pragma omp flush
      CHECK(!block || block[block[0] - 1] == block[0]);
      free(block);
    }
  }
}

int main(void) {
  int is_simulated = getenv("OMPDEVICE_SIM_ARCH") != NULL;
  team_count = is_simulated ? 8 : 20000, round_count = is_simulated ? 2 : 200;
  RUN(test_reductions);
  RUN(test_critical);
  RUN(test_heap);
  return failures != 0;
}
