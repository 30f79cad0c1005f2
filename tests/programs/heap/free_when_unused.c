// An optimised program that neither allocates nor prints links no arena, and starts no server.
// flags: -O2 -g0 -D_GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The halves are joined at run time, or the executable would hold each name as a constant.
static int executable_contains(const char *volatile start, const char *end) {
  static char bytes[8 << 20];
  char name[64];
  FILE *file = fopen("/proc/self/exe", "rb");
  size_t length = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  return memmem(bytes, length, name, sprintf(name, "%s%s", start, end)) != NULL;
}

int main(void) {
  static int rows[64][64];
  long sum = 0;
#pragma omp target teams distribute map(from : rows)
  for (int row = 0; row < 64; row++)
#pragma omp parallel for
    for (int column = 0; column < 64; column++)
      rows[row][column] = row + column;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : sum)
  for (int row = 0; row < 64; row++)
    for (int column = 0; column < 64; column++)
      sum += rows[row][column];
  int sees_the_image = executable_contains("_kernel_", "environment");
  int has_server = executable_contains("_rpc", "_client");
  int has_heap = executable_contains("_heap", "_HEAP") || executable_contains("_heap", "_mailbox");
  printf("sum %ld, image %d, server %d, heap %d\n", sum, sees_the_image, has_server, has_heap);
  return sum != 64 * 64 * 63 || !sees_the_image || has_server || has_heap;
}
