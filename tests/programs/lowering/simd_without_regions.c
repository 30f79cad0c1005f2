// The passes make regions of these loops, although nothing in the program refers to the runtime's
// entry points for regions.
// flags: -Wno-pass-failed
#include "../openmp/support/check.h"

enum { ROW_COUNT = 6, COLUMN_COUNT = 70, ELEMENT_COUNT = ROW_COUNT * COLUMN_COUNT };

int main(void) {
  int values[ELEMENT_COUNT], total = 0;

#pragma omp target simd map(from : values)
  for (int i = 0; i < ELEMENT_COUNT; i++)
    values[i] = i;

#pragma omp target teams distribute map(tofrom : values)
  for (int row = 0; row < ROW_COUNT; row++) {
#pragma omp simd
    for (int column = 0; column < COLUMN_COUNT; column++)
      values[row * COLUMN_COUNT + column] *= 2;
  }

#pragma omp target simd map(to : values) map(tofrom : total) reduction(+ : total)
  for (int i = 0; i < ELEMENT_COUNT; i++)
    total += values[i];

  for (int i = 0; i < ELEMENT_COUNT; i++)
    CHECK_EQ(values[i], 2 * i);
  CHECK_EQ(total, ELEMENT_COUNT * (ELEMENT_COUNT - 1));
  report_check("simd loops");
  return failures;
}
