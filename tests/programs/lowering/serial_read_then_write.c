// Serial code reads an index before it advances it, and passes the old value to a parallel loop.
// needs-passes: OpenMPOpt lets a late thread read the index after thread 0 has advanced it
enum { ROW_COUNT = 40, ROW_LENGTH = 256 };

int visit_counts[ROW_COUNT][ROW_LENGTH];

int main(void) {
  int next_row = 0, error_count = 0;
#pragma omp target teams num_teams(1) thread_limit(ROW_LENGTH) map(visit_counts, next_row)
  while (next_row < ROW_COUNT) {
    int row = next_row++;
#pragma omp parallel for firstprivate(row)
    for (int column = 0; column < ROW_LENGTH; column++)
      visit_counts[row][column]++;
  }
  for (int row = 0; row < ROW_COUNT; row++)
    for (int column = 0; column < ROW_LENGTH; column++)
      error_count += visit_counts[row][column] != 1;
  return error_count != 0;
}
