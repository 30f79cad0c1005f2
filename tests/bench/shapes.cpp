// Loops as C++ applications write them. handwritten.h has a tuned kernel for each.
#include "shapes.h"

namespace {

// An array that is mapped to the device for its lifetime.
template <class T> struct Field {
  T *data;
  int size;

  Field(T *values, int count) : data(values), size(count) {
#pragma omp target enter data map(to : values[:count])
  }
  Field(const Field &) = delete;
  ~Field() {
    T *values = data;
#pragma omp target exit data map(release : values[:size])
  }

  const T *copy_to_host() const {
    T *values = data;
#pragma omp target update from(values[:size])
    return values;
  }

  T compute_dot_product(const Field &other) const {
    const T *a = data, *b = other.data;
    int count = size;
    T sum = 0;
#pragma omp target teams distribute parallel for simd reduction(+ : sum)
    for (int i = 0; i < count; i++)
      sum += a[i] * b[i];
    return sum;
  }
};

void dot(int n) {
  Field a(make_random_values(n, 1), n), b(make_random_values(n, 2), n);
  double sum = 0;
  while (should_repeat())
    sum = a.compute_dot_product(b);
  check_dot(n, a.data, b.data, sum);
}

// A hydrodynamics code's report: several sums over the same cells.
void summary(int n) {
  Field mass_field(make_random_values(n, 1), n), speed_field(make_random_values(n, 2), n);
  const double *mass = mass_field.data, *speed = speed_field.data;
  double total_mass = 0, momentum = 0, energy = 0;
  while (should_repeat()) {
    total_mass = momentum = energy = 0;
#pragma omp target teams distribute parallel for simd reduction(+ : total_mass, momentum, energy)
    for (int i = 0; i < n; i++) {
      total_mass += mass[i];
      momentum += mass[i] * speed[i];
      energy += mass[i] * speed[i] * speed[i];
    }
  }
  double totals[] = {total_mass, momentum, energy};
  check_summary(n, mass, speed, totals);
}

// clang gives a `teams loop` no threads if its body has a call.
void loop_call(int n) {
  Field density_field(make_random_values(n, 1), n), energy_field(make_random_values(n, 2), n),
      pressure_field(NEW(double, n), n);
  double *density = density_field.data, *energy = energy_field.data,
         *pressure = pressure_field.data;
  while (should_repeat()) {
#pragma omp target teams loop
    for (int i = 0; i < n; i++)
      pressure[i] = compute_pressure(density[i], energy[i]);
  }
  check_pressure(n, density, energy, pressure_field.copy_to_host());
}

} // namespace

MAIN(BENCHMARK(dot), BENCHMARK(summary), BENCHMARK(loop_call))
