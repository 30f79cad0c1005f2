// A region inside a task shares the task's locals with all of its threads.
// needs-passes: clang leaves those locals on the stack of the task's thread
#include "../openmp/support/check.h"

enum { ROW_COUNT = 3, COLUMN_COUNT = 40 };

static void fill_row(int *row) {
#pragma omp parallel for
  for (int column = 0; column < COLUMN_COUNT; column++)
    row[column] = column;
}

static void check_indirect_region(void) {
  int last = 0;
#pragma omp target map(last)
  {
#pragma omp task shared(last)
    {
      int row[COLUMN_COUNT];
      void (*volatile fill)(int *) = fill_row;
      fill(row);
      last = row[COLUMN_COUNT - 1];
    }
#pragma omp taskwait
  }
  CHECK_EQ(last, COLUMN_COUNT - 1);
}

// clang passes bounds that have wrapped around, from which the runtime would make 2^32 tasks.
static void check_empty_unsigned_taskloop(unsigned count) {
  int iteration_count = 0;
#pragma omp target map(iteration_count)
#pragma omp taskloop grainsize(1) shared(iteration_count)
  for (unsigned i = 0; i < count; i++)
    iteration_count++;
  CHECK_EQ(iteration_count, 0);
}

int main(void) {
  check_indirect_region();
  check_empty_unsigned_taskloop(0);
  int cells[ROW_COUNT][COLUMN_COUNT], totals[ROW_COUNT];
#pragma omp target map(from : cells, totals)
#pragma omp taskloop default(shared)
  for (int row = 0; row < ROW_COUNT; row++) {
    int base = 100 * row, steps[2] = {1, row}, total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int column = 0; column < COLUMN_COUNT; column++) {
      cells[row][column] = base + steps[column % 2];
      total += base;
    }
    totals[row] = total;
  }
  for (int row = 0; row < ROW_COUNT; row++) {
    CHECK_EQ(totals[row], 100 * row * COLUMN_COUNT);
    for (int column = 0; column < COLUMN_COUNT; column++)
      CHECK_EQ(cells[row][column], 100 * row + (column % 2 ? row : 1));
  }
  return failures != 0;
}
