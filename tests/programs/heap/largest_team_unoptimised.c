// On NVIDIA a team of 1024 links only if no function that it may call uses more than 64 registers,
// and the heap's functions use the most when unoptimised.
// only: nvptx
// levels: 0
// llvm-fails: it has no calloc or realloc
#include <stdlib.h>

int main(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1024) reduction(+ : sum)
  for (int i = 0; i < 1024; i++) {
    int *block = calloc(6, sizeof *block);
    block[0] = i;
    block = realloc(block, 40 * sizeof *block);
    sum += block[0] + block[5];
    free(block);
  }
  return sum != 1023 * 1024 / 2;
}
