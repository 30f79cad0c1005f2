// Checks lanes of one warp that print formats with different numbers of %s.
// expect-output: no string
// expect-output: one [A]
// expect-output: two [B] [C]
#include <stdio.h>

int main(void) {
#pragma omp target parallel for num_threads(3)
  for (int i = 0; i < 3; i++)
    printf(i == 0 ? "no string\n" : i == 1 ? "one [%s]\n" : "two [%s] [%s]\n", i == 1 ? "A" : "B", "C");
}
