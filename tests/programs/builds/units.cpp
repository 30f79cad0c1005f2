// Two translation units: global constructors and destructors, indirect calls, shared runtime state.
// with: shapes.cpp
// expect-output: destroyed on the device, holding 42
// llvm-fails: its printf prints nothing on AMD
#include <omp.h>

#include "support/expect.h"
#include "support/shapes.h"

#pragma omp begin declare target
Signer third(3);
__attribute__((init_priority(101))) Signer first(1);

struct DestructorProbe {
  int value = 0;
  ~DestructorProbe() {
    if (!omp_is_initial_device())
      printf("destroyed on the device, holding %d\n", value);
  }
} destructor_probe;

struct Circle : Shape {
  int radius;
  explicit Circle(int radius) : radius(radius) {}
  int area() const override { return 3 * radius * radius; }
};

// A second base, so that a call through it has to adjust `this`.
struct Priced {
  virtual int price() const = 0;
};
struct Tile : Square, Priced {
  using Square::Square;
  int price() const override { return 7 * area(); }
};

Square global_square(5);

static int step(int value) { return value + 1; }
static int compute_fibonacci(int n) {
  return n < 2 ? n : compute_fibonacci(n - 1) + compute_fibonacci(n - 2);
}
Operation operations[] = {step, compute_fibonacci};
#pragma omp end declare target

enum { COUNT = 70 };

static void test_constructors_run_by_priority() {
  int order, digits, area;
#pragma omp target map(from : order, digits, area)
  {
    order = construction_order;
    digits = 10 * first.digit + third.digit;
    area = static_cast<Shape &>(global_square).area();
    destructor_probe.value = 42;
  }
  EXPECT_EQ(order, 123);
  EXPECT_EQ(digits, 13);
  EXPECT_EQ(area, 25);
}

#pragma omp begin declare target
static int through_virtual_calls(int i) {
  Circle circle(i);
  Tile tile(i);
  const Shape *shapes[] = {&circle, &tile, &global_square};
  const Priced *volatile priced = &tile;
  const Shape *shape = shapes[i % 3];
  int (Shape::*member)() const = i % 2 ? &Shape::area : &Shape::sides;
  return shape->area() + 100 * (shape->*member)() + priced->price();
}

static int through_pointers(int i) {
  return (i % 4 < 2 ? operations[i % 2] : foreign_operation(i % 2))(i % 11);
}
#pragma omp end declare target

static void test_lanes_call_different_functions() {
  int virtuals[COUNT], pointers[COUNT];
#pragma omp target teams distribute parallel for map(from : virtuals, pointers)
  for (int i = 0; i < COUNT; i++) {
    virtuals[i] = through_virtual_calls(i);
    pointers[i] = through_pointers(i);
  }
  for (int i = 0; i < COUNT; i++) {
    EXPECT_EQ(virtuals[i], through_virtual_calls(i));
    EXPECT_EQ(pointers[i], through_pointers(i));
  }
}

static void test_objects_outlive_their_kernel() {
  Shape *shapes[2];
  int area = 0;
#pragma omp target map(from : shapes)
  shapes[0] = new Circle(2), shapes[1] = new Tile(3);
#pragma omp target parallel for map(to : shapes) reduction(+ : area)
  for (Shape *shape : shapes) {
    area += shape->area();
    delete shape;
  }
  EXPECT_EQ(area, 12 + 9);
}

static void test_units_share_the_runtime() {
  enum { THREADS = 8 };
  int region_states[THREADS], threads, shared = 0, forked;
#pragma omp target parallel num_threads(THREADS) map(from : region_states, threads) map(shared)
  {
    region_states[omp_get_thread_num()] = encode_region_state();
    add_partial_sum(&shared, COUNT);
#pragma omp masked
    threads = omp_get_num_threads();
  }
  EXPECT_EQ(threads, THREADS);
  for (int thread = 0; thread < THREADS; thread++)
    EXPECT_EQ(region_states[thread], 10000 + 100 * THREADS + thread);
#pragma omp target map(from : forked)
  forked = sum_in_new_region(COUNT) + encode_region_state();
  const int sum = COUNT * (COUNT - 1) / 2;
  EXPECT_EQ(shared, sum);
  EXPECT_EQ(forked, sum + 100);
  EXPECT_EQ(sum_in_own_kernel(COUNT), sum);
}

// For NVIDIA, LLVM 22 miscompiles this unless the link has a workaround flag.
static void test_another_unit_reads_a_constant_local() {
  int totals[6];
#pragma omp target parallel for map(from : totals)
  for (int count = 0; count < 6; count++) {
    int odd[] = {1, 3, 5, 7, 9, 11, 13, 15, 17};
    totals[count] = compute_sum(odd, count);
  }
  for (int count = 0; count < 6; count++)
    EXPECT_EQ(totals[count], count * count);
}

int main() {
  test_constructors_run_by_priority();
  test_lanes_call_different_functions();
  test_objects_outlive_their_kernel();
  test_units_share_the_runtime();
  test_another_unit_reads_a_constant_local();
  return failures;
}
