// Runs each shape of target region until it is in a steady state, and then marks one more run in the
// simulator's trace of driver calls.
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int LENGTH = 64, RUN_COUNT = 5;

static void mark_trace(const char *text) {
  FILE *trace = fopen(getenv("OMPDEVICE_SIM_CALLS"), "a");
  fprintf(trace, "# %s\n", text);
  fclose(trace);
}

// `run` gets the number of the run, from 1, and returns whether its result is right.
template <typename Run> static void trace_shape(const char *name, Run run) {
  for (int number = 1; number <= RUN_COUNT; number++) {
    mark_trace(number == RUN_COUNT ? name : "");
    if (!run(number)) {
      printf("%s: wrong result in run %d\n", name, number);
      exit(1);
    }
  }
  mark_trace("");
}

// As `trace_shape`, for a region that is to set each `a[i]` to `i` times the number that it returns.
template <typename Run> static void trace_fill(const char *name, double *a, Run run) {
  double factor = 0;
  trace_shape(name, [&](int number) { return (factor = run(number)) != 0; });
#pragma omp target update from(a[ : LENGTH])
  for (int i = 0; i < LENGTH; i++)
    if (a[i] != factor * i) {
      printf("%s: a[%d] is %g, expected %g\n", name, i, a[i], factor * i);
      exit(1);
    }
}

template <typename Body> static void for_each_index(Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < LENGTH; i++)
    body(i);
}

struct Scaler {
  double factor;
  int length;
  void scale(double *a, const double *b) const {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < length; i++)
      a[i] = factor * b[i];
  }
};

struct Grid {
  double *a, *b, factor;
};

int main() {
  constexpr double SUM = LENGTH * (LENGTH - 1) / 2;
  std::vector<double> a_storage(LENGTH), b_storage(LENGTH), large_storage(1 << 20, 1);
  double *a = a_storage.data(), *b = b_storage.data(), *large = large_storage.data();
  for (int i = 0; i < LENGTH; i++)
    b[i] = i;
#pragma omp target enter data map(to : a[ : LENGTH], b[ : LENGTH])

  trace_fill("loop", a, [=](int number) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < LENGTH; i++)
      a[i] = number * b[i];
    return number;
  });
  trace_shape("one reduction", [=](int number) {
    double sum = number;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < LENGTH; i++)
      sum += b[i];
    return sum == SUM + number;
  });
  trace_shape("two reductions", [=](int number) {
    double sum = number, maximum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(max : maximum)
    for (int i = 0; i < LENGTH; i++) {
      sum += b[i];
      maximum = b[i] > maximum ? b[i] : maximum;
    }
    return sum == SUM + number && maximum == LENGTH - 1;
  });
  trace_shape("nowait reduction", [=](int number) {
    double sum = number;
#pragma omp target teams distribute parallel for reduction(+ : sum) nowait
    for (int i = 0; i < LENGTH; i++)
      sum += b[i];
#pragma omp taskwait
    return sum == SUM + number;
  });
  trace_shape("scalar result", [=](int number) {
    double value;
#pragma omp target map(from : value)
    value = b[number];
    return value == number;
  });
  trace_fill("lambda", a, [=](int number) {
    for_each_index([=](int i) { a[i] = (number + 1) * b[i]; });
    return number + 1;
  });
  trace_fill("this", a, [=](int) {
    Scaler{7, LENGTH}.scale(a, b);
    return 7;
  });
  trace_fill("small array", a, [=](int) {
    double weights[4] = {8, 8, 8, 8};
#pragma omp target teams distribute parallel for
    for (int i = 0; i < LENGTH; i++)
      a[i] = weights[i % 4] * b[i];
    return 8;
  });
  trace_fill("structure with pointers", a, [=](int) {
    Grid grid = {a, b, 9};
#pragma omp target teams distribute parallel for map(grid, grid.a[ : LENGTH], grid.b[ : LENGTH])
    for (int i = 0; i < LENGTH; i++)
      grid.a[i] = grid.factor * grid.b[i];
    return 9;
  });
  trace_fill("nowait loop", a, [=](int number) {
#pragma omp target teams distribute parallel for nowait
    for (int i = 0; i < LENGTH; i++)
      a[i] = 2 * number * b[i];
#pragma omp taskwait
    return 2 * number;
  });
  trace_fill("temporary", a, [=](int number) {
    // Each run's is a little shorter than the last.
    int length = (1 << 20) - number;
#pragma omp target teams distribute parallel for map(to : large[ : length])
    for (int i = 0; i < LENGTH; i++)
      a[i] = large[length - 1] * b[i];
    return 1;
  });
}
