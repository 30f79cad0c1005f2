// The kernels of typical applications, all in one file.
#include "bench.h"

static void triad(int n) {
  double *a = NEW(double, n), *b = make_random_values(n, 1), *c = make_random_values(n, 2),
         scalar = 0.4;
#pragma omp target data map(to : b[:n], c[:n]) map(from : a[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
      a[i] = b[i] + scalar * c[i];
  }
  for (int i = 0; i < n; i++)
    check(a[i], b[i] + scalar * c[i]);
}

static double five_points(const double *u, int width) {
  return 0.2 * (u[0] + u[-1] + u[1] + u[-width] + u[width]);
}

// A five-point stencil on about n cells.
static void stencil(int n) {
  int width = 512 + 2, height = n / 512 + 2, cells = width * height;
  double *u = make_random_values(cells, 1), *v = NEW(double, cells);
#pragma omp target data map(to : u[:cells]) map(from : v[:cells])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for collapse(2)
    for (int i = 1; i < height - 1; i++)
      for (int j = 1; j < width - 1; j++)
        v[i * width + j] = five_points(u + i * width + j, width);
  }
  for (int i = 1; i < height - 1; i++)
    for (int j = 1; j < width - 1; j++)
      check(v[i * width + j], five_points(u + i * width + j, width));
}

// The five-point Laplacian on n unknowns, in compressed rows.
struct matrix {
  int *start, *column;
  double *value;
};

static struct matrix laplacian(int n) {
  struct matrix a = {NEW(int, n + 1), NEW(int, 5 * n), NEW(double, 5 * n)};
  const int offsets[] = {-64, -1, 0, 1, 64};
  for (int i = 0, count = 0; i < n; a.start[++i] = count)
    for (int k = 0; k < 5; k++)
      if (i + offsets[k] >= 0 && i + offsets[k] < n) {
        a.column[count] = i + offsets[k];
        a.value[count++] = offsets[k] ? -1 : 5;
      }
  return a;
}

static double row_times(const int *start, const int *column, const double *value, int i,
                        const double *x) {
  double sum = 0;
  for (int k = start[i]; k < start[i + 1]; k++)
    sum += value[k] * x[column[k]];
  return sum;
}

static void multiply(struct matrix a, const double *x, double *y, int n) {
  int *start = a.start, *column = a.column;
  double *value = a.value;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    y[i] = row_times(start, column, value, i, x);
}

static void spmv(int n) {
  struct matrix a = laplacian(n);
  int *start = a.start, *column = a.column;
  double *value = a.value, *x = make_random_values(n, 1), *y = NEW(double, n);
#pragma omp target data map(to : start[:n + 1], column[:5 * n], value[:5 * n], x[:n])              \
    map(from : y[:n])
  while (should_repeat())
    multiply(a, x, y, n);
  for (int i = 0; i < n; i++)
    check(y[i], row_times(start, column, value, i, x));
}

static double inner(const double *a, const double *b, int n) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

// Two iterations of conjugate gradient.
static void cg(int n) {
  struct matrix a = laplacian(n);
  int *start = a.start, *column = a.column;
  double *value = a.value, *b = make_random_values(n, 1), *x = NEW(double, n), *r = NEW(double, n);
  double *p = NEW(double, n), *q = NEW(double, n), residual = 0, initial = 0;
#pragma omp target data map(to : start[:n + 1], column[:5 * n], value[:5 * n], b[:n])              \
    map(alloc : r[:n], p[:n], q[:n]) map(from : x[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
      x[i] = 0, r[i] = p[i] = b[i];
    initial = residual = inner(r, r, n);
    for (int iteration = 0; iteration < 2; iteration++) {
      multiply(a, p, q, n);
      double alpha = residual / inner(p, q, n), previous = residual;
#pragma omp target teams distribute parallel for
      for (int i = 0; i < n; i++)
        x[i] += alpha * p[i], r[i] -= alpha * q[i];
      residual = inner(r, r, n);
      double beta = residual / previous;
#pragma omp target teams distribute parallel for
      for (int i = 0; i < n; i++)
        p[i] = r[i] + beta * p[i];
    }
  }
  // The residual is what the iteration says it is, and is orthogonal to the first.
  long double squares = 0, overlap = 0;
  for (int i = 0; i < n; i++) {
    double left = b[i] - row_times(start, column, value, i, x);
    squares += left * left;
    overlap += left * b[i];
  }
  check(residual, squares);
  check(overlap / initial, 0);
}

enum { ENERGIES = 4096, CHANNELS = 4 };

// Finds a random energy in the grid, and returns the channel with the largest cross section there.
static int find_largest_channel(const double *grid, const double *sections, int lookup) {
  double energy = hash_index(lookup) / 4294967296.0, largest = 0;
  int low = 0, high = ENERGIES - 1, best = 0;
  while (high - low > 1) {
    int middle = (low + high) / 2;
    if (grid[middle] > energy)
      high = middle;
    else
      low = middle;
  }
  double fraction = (energy - grid[low]) / (grid[high] - grid[low]);
  for (int channel = 0; channel < CHANNELS; channel++) {
    double below = sections[low * CHANNELS + channel], above = sections[high * CHANNELS + channel];
    double section = below + fraction * (above - below);
    if (section > largest)
      largest = section, best = channel;
  }
  return best;
}

// n Monte Carlo look-ups in a table.
static void lookups(int n) {
  double *grid = NEW(double, ENERGIES), *sections = make_random_values(ENERGIES * CHANNELS, 1);
  int *channels = NEW(int, n);
  for (int k = 0; k < ENERGIES; k++)
    grid[k] = pow(k / (ENERGIES - 1.0), 2);
#pragma omp target data map(to : grid[:ENERGIES], sections[:ENERGIES * CHANNELS])                  \
    map(from : channels[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
      channels[i] = find_largest_channel(grid, sections, i);
  }
  for (int i = 0; i < n; i++)
    check(channels[i], find_largest_channel(grid, sections, i));
}

enum { MASSIVE = 256 };

static void accelerate(const double *position, int body, double *out) {
  double ax = 0, ay = 0, az = 0;
  for (int j = 0; j < MASSIVE; j++) {
    double dx = position[3 * j] - position[3 * body];
    double dy = position[3 * j + 1] - position[3 * body + 1];
    double dz = position[3 * j + 2] - position[3 * body + 2];
    double squared = dx * dx + dy * dy + dz * dz + 0.01,
           force_factor = 1 / (squared * sqrt(squared));
    ax += force_factor * dx, ay += force_factor * dy, az += force_factor * dz;
  }
  out[0] = ax, out[1] = ay, out[2] = az;
}

// n bodies, of which the first few have mass.
static void nbody(int n) {
  double *position = make_random_values(3 * n, 1), *acceleration = NEW(double, 3 * n);
#pragma omp target data map(to : position[:3 * n]) map(from : acceleration[:3 * n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
      accelerate(position, i, acceleration + 3 * i);
  }
  for (int i = 0; i < n; i += 7) {
    double expected[3];
    accelerate(position, i, expected);
    for (int axis = 0; axis < 3; axis++)
      check(acceleration[3 * i + axis], expected[axis]);
  }
}

MAIN(BENCHMARK(triad), BENCHMARK(stencil), BENCHMARK(spmv), BENCHMARK(cg), BENCHMARK(lookups),
     BENCHMARK(nbody))
