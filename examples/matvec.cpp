// A matrix times a vector: a team for each row, and a reduction within the team.
#include <cmath>
#include <cstdio>
#include <vector>

template <typename T> static void multiply(int rows, int columns, const T *a, const T *x, T *y) {
#pragma omp target teams distribute map(to : a[0 : rows * columns], x[0 : columns])                \
    map(from : y[0 : rows])
  for (int row = 0; row < rows; row++) {
    T sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int column = 0; column < columns; column++)
      sum += a[row * columns + column] * x[column];
    y[row] = sum;
  }
}

int main() {
  // Rows of a cosine transform, applied to one of its own waves: only that row responds.
  const int rows = 24, columns = 300, wave = 5;
  std::vector<double> a(rows * columns), y(rows);
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++)
      a[row * columns + column] = std::cos(M_PI * row * (column + 0.5) / columns);
  const std::vector<double> x(&a[wave * columns], &a[(wave + 1) * columns]);

  multiply(rows, columns, a.data(), x.data(), y.data());

  int mismatch_count = 0;
  for (int row = 0; row < rows; row++)
    mismatch_count += !(std::fabs(y[row] - (row == wave ? columns / 2.0 : 0)) < 1e-9);
  std::printf("row %d gives %.1f; %d rows are wrong\n", wave, y[wave], mismatch_count);
  return mismatch_count != 0;
}
