// `target update` copies exactly the elements of a section with gaps.
// needs-passes: clang describes the sections wrongly
// levels: 2
#include <omp.h>
#include <string.h>

#include "../builds/support/expect.h"

enum { LENGTH = 120 };

typedef struct { int length, *data; } Vector;
#pragma omp declare mapper(Vector v) map(v, v.data[0 : v.length])

static int values[LENGTH];

// Expects the device's 1 at `first + row * row_step + column * step`, and the host's 0 elsewhere.
static void expect_section(int line, int first, int rows, int row_step, int columns, int step) {
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++)
      values[first + row * row_step + column * step]--;
  for (int k = 0; k < LENGTH; k++)
    EXPECT_EQ(values[k] ? 1000 * line + k : 0, 0);
  memset(values, 0, sizeof values);
}
#define EXPECT_SECTION(...) expect_section(__LINE__, __VA_ARGS__)

static void update_later(int *line, int count) {
#pragma omp target update from(line[3 : count : 4]) nowait depend(inout : values)
}

int main(int argc, char **argv) {
  int count = 2 + argc, step = 1 + argc, *line = values;
  int (*matrix)[10] = (void *)values, (*cube)[5][6] = (void *)values;
  struct Record { int head[4], row[20], table[4][6]; } *record = (void *)values;
  struct { int *data; } holder = {values};
#pragma omp target enter data map(alloc : values)
#pragma omp target
  for (int k = 0; k < LENGTH; k++)
    values[k] = 1;

#pragma omp target update from(values[1 : 4 : 3])
  EXPECT_SECTION(1, 1, 0, 4, 3);
#pragma omp target update from(line[2 : count : 5])
  EXPECT_SECTION(2, 1, 0, 3, 5);
#pragma omp target update from(line[2 : count - 3 : 5])
  EXPECT_SECTION(0, 0, 0, 0, 0);
#pragma omp target update from(matrix[1 : 3][2 : count])
  EXPECT_SECTION(12, 3, 10, 3, 1);
#pragma omp target update from(matrix[1 : 3 : 2][7])
  EXPECT_SECTION(17, 3, 20, 1, 0);
#pragma omp target update from(matrix[2][1 : 3 : 2])
  EXPECT_SECTION(21, 1, 0, 3, 2);
#pragma omp target update from(matrix[1 : 2 : step][1 : count : step])
  EXPECT_SECTION(11, 2, 20, 3, 2);
#pragma omp target update from(cube[1 : 2 : 2][2 : 1][1 : count])
  EXPECT_SECTION(43, 2, 60, 3, 1);
#pragma omp target update from(record->row[1 : count : 2])
  EXPECT_SECTION(5, 1, 0, 3, 2);
#pragma omp target update from(record[1].table[1 : 2 : 2][0 : 3 : 2])
  EXPECT_SECTION(78, 2, 12, 3, 2);
#pragma omp target update from(holder.data[1 : count : 2])
  EXPECT_SECTION(1, 1, 0, 3, 2);
  update_later(values, count);
  update_later(values + 50, count);
#pragma omp taskwait
  EXPECT_SECTION(3, 2, 50, 3, 4);

  Vector vectors[4];
  for (int k = 0; k < 4; k++)
    vectors[k] = (Vector){2, &values[10 * k]};
#pragma omp target update from(vectors[1 : 2 : 2])
  EXPECT_SECTION(10, 2, 20, 2, 1);
  return failures != 0;
}
