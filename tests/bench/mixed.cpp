// One kernel of each family in C++, all in one file.
#include <algorithm>
#include <complex>
#include <numeric>

#include "bench.h"

namespace {

using Complex = std::complex<double>;
#pragma omp declare reduction(+ : Complex : omp_out += omp_in) initializer(omp_priv = Complex())

constexpr int width = 256;

template <class Body> void for_each(int n, Body body) {
#pragma omp target teams distribute parallel for firstprivate(body)
  for (int i = 0; i < n; i++)
    body(i);
}

template <class Body> void for_each_team(int n, Body body) {
#pragma omp target teams distribute firstprivate(body)
  for (int i = 0; i < n; i++)
    body(i);
}

template <class Body> void team_for(int n, Body body) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    body(i);
}

template <class Term> double team_sum(int n, Term term) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += term(i);
  return sum;
}

void complex_sum(int n) {
  double *re = make_random_values(n, 1), *im = make_random_values(n, 2);
  Complex sum;
#pragma omp target data map(to : re[:n], im[:n])
  while (should_repeat()) {
    sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++)
      sum += Complex(re[i], im[i]);
  }
  Complex expected;
  for (int i = 0; i < n; i++)
    expected += Complex(re[i], im[i]);
  check(sum.real(), expected.real());
  check(sum.imag(), expected.imag());
}

void norms(int n) {
  double *a = make_random_values(n * width, 1), *y = NEW(double, n);
#pragma omp target data map(to : a[:n * width]) map(from : y[:n]) use_device_ptr(a, y)
  while (should_repeat())
    for_each_team(n, [=](int i) {
      y[i] = team_sum(width, [=](int j) { return a[i * width + j] * a[i * width + j]; });
    });
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < width; j++)
      sum += a[i * width + j] * a[i * width + j];
    check(y[i], sum);
  }
}

template <class Integer> int count_halvings(Integer value) {
  int count = 0;
  for (; value > 1; value /= 2)
    count++;
  return count;
}

unsigned of_any_magnitude(int i) { return hash_index(i) >> hash_index(i + 1) % 32; }

void magnitudes(int n) {
  int *counts = NEW(int, n);
#pragma omp target data map(from : counts[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for schedule(dynamic)
    for (int i = 0; i < n; i++)
      counts[i] = count_halvings(of_any_magnitude(i));
  }
  for (int i = 0; i < n; i++)
    check(counts[i], count_halvings(of_any_magnitude(i)));
}

// Subtracts each row's first value from it, and then divides by its last.
void rescale(int n) {
  double *a = make_random_values(n * width, 1), *y = NEW(double, n * width);
#pragma omp target data map(to : a[:n * width]) map(from : y[:n * width]) use_device_ptr(a, y)
  while (should_repeat())
    for_each_team(n, [=](int i) {
      double *in = a + i * width, *out = y + i * width, first = in[0];
      team_for(width, [=](int j) { out[j] = in[j] - first; });
      double scale = 1 / (2 + out[width - 1]);
      team_for(width, [=](int j) { out[j] *= scale; });
    });
  for (int i = 0; i < n; i++) {
    double *in = a + i * width;
    for (int j = 0; j < width; j++)
      check(y[i * width + j], (in[j] - in[0]) / (2 + in[width - 1] - in[0]));
  }
}

// Each thread merges its own sum and largest value in a critical section. The sum is wrong if the
// section admits two threads at once.
void merge(int n) {
  double *a = make_random_values(n * width, 1), peak = 0, total = 0;
#pragma omp target data map(to : a[:n * width])
  while (should_repeat()) {
    peak = total = 0;
#pragma omp target teams distribute map(tofrom : peak, total)
    for (int i = 0; i < n; i++) {
#pragma omp parallel
      {
        double own_peak = 0, own_total = 0;
#pragma omp for nowait
        for (int j = 0; j < width; j++) {
          own_peak = std::max(own_peak, a[i * width + j]);
          own_total += a[i * width + j];
        }
#pragma omp critical
        {
          peak = std::max(peak, own_peak);
          total += own_total;
        }
      }
    }
  }
  check(peak, *std::max_element(a, a + n * width));
  check(total, std::accumulate(a, a + n * width, 0.0));
}

template <class First, class Second> void invoke_both(First first, Second second) {
#pragma omp taskgroup
  {
#pragma omp task firstprivate(first)
    first();
#pragma omp task firstprivate(second)
    second();
  }
}

void both(int n) {
  double *x = make_random_values(n, 1), *y = NEW(double, 2 * n);
#pragma omp target data map(to : x[:n]) map(from : y[:2 * n]) use_device_ptr(x, y)
  while (should_repeat())
    for_each(n, [=](int i) {
      invoke_both([=] { y[i] = x[i] * x[i]; }, [=] { y[n + i] = x[i] + 1; });
    });
  for (int i = 0; i < n; i++) {
    check(y[i], x[i] * x[i]);
    check(y[n + i], x[i] + 1);
  }
}

#pragma omp begin declare target
struct Shape {
  virtual double area() const = 0;
};

struct Square final : Shape {
  double side;
  explicit Square(double side) : side(side) {}
  double area() const override { return side * side; }
};

struct Triangle final : Shape {
  double side;
  explicit Triangle(double side) : side(side) {}
  double area() const override { return side * side / 2; }
};

// Local objects whose addresses go to a virtual call.
double compute_area(double side) {
  Square square(side);
  Triangle triangle(side);
  return (side > 1 ? static_cast<Shape &>(square) : triangle).area();
}
#pragma omp end declare target

void virtual_call(int n) {
  double *x = make_random_values(n, 1), *y = NEW(double, n);
#pragma omp target data map(to : x[:n]) map(from : y[:n]) use_device_ptr(x, y)
  while (should_repeat())
    for_each(n, [=](int i) { y[i] = compute_area(x[i]); });
  for (int i = 0; i < n; i++)
    check(y[i], x[i] * x[i] / (x[i] > 1 ? 1 : 2));
}

// A scratch array from new[], of a length that the data decides.
void scratch(int n) {
  int *sums = NEW(int, n);
#pragma omp target data map(from : sums[:n]) use_device_ptr(sums)
  while (should_repeat())
    for_each(n, [=](int i) {
      int length = 4 + hash_index(i) % 8, *items = new int[length];
      for (int k = 0; k < length; k++)
        items[k] = i + k;
      sums[i] = items[hash_index(i + 1) % 4] + items[length - 1];
      delete[] items;
    });
  for (int i = 0; i < n; i++)
    check(sums[i], 2 * i + hash_index(i + 1) % 4 + 3 + hash_index(i) % 8);
}

} // namespace

MAIN(BENCHMARK(complex_sum), BENCHMARK(norms), BENCHMARK(magnitudes), BENCHMARK(rescale),
     BENCHMARK(merge), BENCHMARK(both), BENCHMARK(virtual_call), BENCHMARK(scratch))
