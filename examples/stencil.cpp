// Heat spreading over a plate: a five-point stencil, on data that stays on the device.
#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

constexpr int side = 34, cells = side * side, steps = 8;
constexpr double rate = 0.2, angle = M_PI / (side - 1);

// The plate's slowest mode. It is zero at the edges, and each step only scales it.
static double evaluate_mode(int row, int column) {
  return std::sin(row * angle) * std::sin(column * angle);
}

int main() {
  std::vector<double> first(cells), second(cells);
  double *now = first.data(), *next = second.data();

#pragma omp target data map(tofrom : now[0 : cells], next[0 : cells])
  {
#pragma omp target teams distribute parallel for collapse(2)
    for (int row = 1; row < side - 1; row++)
      for (int column = 1; column < side - 1; column++)
        now[row * side + column] = evaluate_mode(row, column);

    for (int step = 0; step < steps; step++) {
#pragma omp target teams distribute parallel for collapse(2)
      for (int row = 1; row < side - 1; row++)
        for (int column = 1; column < side - 1; column++) {
          const int index = row * side + column;
          const double neighbour_sum =
              now[index - 1] + now[index + 1] + now[index - side] + now[index + side];
          next[index] = now[index] + rate * (neighbour_sum - 4 * now[index]);
        }
      std::swap(now, next);
    }
  }

  const double decay = std::pow(1 - 4 * rate * (1 - std::cos(angle)), steps);
  int mismatch_count = 0;
  for (int index = 0; index < cells; index++)
    mismatch_count +=
        !(std::fabs(now[index] - decay * evaluate_mode(index / side, index % side)) < 1e-12);
  std::printf("after %d steps the heat is %.4f of what it was; %d cells are wrong\n", steps, decay,
              mismatch_count);
  return mismatch_count != 0;
}
