// Forms of `teams loop` that clang compiles as SPMD kernels with one iteration for each chunk.
// needs-passes: clang skips most iterations
#include "support/check.h"

enum { ROW_COUNT = 300, COLUMN_COUNT = 7 };

static int get_row_base(int row) { return 10 * row; }

static void test_separate_directives(int row_count) {
  int visits[ROW_COUNT] = {0};
#pragma omp target map(visits)
#pragma omp teams loop
  for (int row = 0; row < row_count; row++)
    visits[row]++;
  for (int row = 0; row < ROW_COUNT; row++)
    CHECK_EQ(visits[row], row < row_count);
}

static void test_inner_parallel_loop(int column_count) {
  int cells[5][COLUMN_COUNT] = {0};
#pragma omp target teams loop map(cells)
  for (int row = 0; row < 5; row++) {
    int base = get_row_base(row);
#pragma omp parallel loop
    for (int column = 0; column < column_count; column++)
      cells[row][column] += base + column;
  }
  for (int row = 0; row < 5; row++)
    for (int column = 0; column < column_count; column++)
      CHECK_EQ(cells[row][column], 10 * row + column);
}

int main(void) {
  RUN_FOR(test_separate_directives, 1, 33, ROW_COUNT);
  RUN_FOR(test_inner_parallel_loop, COLUMN_COUNT);
  return failures != 0;
}
