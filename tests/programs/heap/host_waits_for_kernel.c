// The heap grows with no setting, even if cuMemAlloc waits for the kernel that needs the memory.
// env: OMPDEVICE_SIM_ALLOCATION_WAITS=1
// expect-output: holding 2 GiB
// levels: 2
// llvm-fails: its heap does not grow
#include "../openmp/support/check.h"
#include <stdlib.h>

enum { MIB = 1 << 20, BLOCK_COUNT = 16, BLOCK_BYTES = 64 * MIB };

#pragma omp begin declare target
char *volatile huge_block, *volatile blocks[BLOCK_COUNT];
#pragma omp end declare target

static void test_one_block_of_one_gib(void) {
#pragma omp target
  {
    CHECK(huge_block = malloc(1024 * MIB));
    if (huge_block)
      huge_block[0] = huge_block[1024 * MIB - 1] = 1;
  }
}

static void test_another_gib_in_next_launch(void) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(2)
  for (int i = 0; i < BLOCK_COUNT; i++) {
    CHECK(blocks[i] = malloc(BLOCK_BYTES));
    if (blocks[i])
      blocks[i][0] = blocks[i][BLOCK_BYTES - 1] = i;
  }
#pragma omp target
  {
    for (int i = 0; i < BLOCK_COUNT; i++)
      CHECK(blocks[i] && blocks[i][0] == (char)i && blocks[i][BLOCK_BYTES - 1] == (char)i);
    CHECK(huge_block && huge_block[0] == 1 && huge_block[1024 * MIB - 1] == 1);
    puts("holding 2 GiB");
  }
}

int main(void) {
  RUN(test_one_block_of_one_gib);
  RUN(test_another_gib_in_next_launch);
  return failures != 0;
}
