// C++ runtime support: new and delete, local statics, wide atomics, and abnormal termination.
// flags: -Wno-atomic-alignment -Wno-openmp-target-exception -latomic
// llvm-fails: it lacks the library's helpers
#include "../openmp/support/check.h"
#include "support/child.h"
#include <cstdint>
#include <new>
#include <vector>

#define EACH(i)                                                                                    \
  _Pragma("omp target teams distribute parallel for num_teams(2) thread_limit(70)")                \
  for (int i = 0; i < 140; i++)

#pragma omp begin declare target
struct Shape {
  Shape(bool call_during_construction) { call_during_construction && compute_area(this); }
  __attribute__((noinline, optnone)) static int compute_area(Shape *shape) { return shape->area(); }
  virtual int area() = 0;
  virtual ~Shape() {}
};

struct Square : Shape {
  int side;
  Square(int side) : Shape(side < 0), side(side) {}
  int area() override { return side * side; }
};

struct alignas(256) Wide {
  int value = 7;
};

struct Triple {
  long a, b, c;
};

Triple counter, token;
int constructions;

// In a target region the name would be mapped, and copied back to read-only memory.
static const std::nothrow_t &get_nothrow() { return std::nothrow; }

// Atomic, because only lockstep execution orders the other lanes of the wave that constructs it.
struct Once {
  int value;
  Once() { __atomic_store_n(&value, opaque(40 + ++constructions), __ATOMIC_RELAXED); }
};

__attribute__((noinline)) static int once() {
  static Once object;
  return __atomic_load_n(&object.value, __ATOMIC_RELAXED);
}
#pragma omp end declare target

static void test_new_and_delete() {
  EACH(i) {
    Shape *shape = new Square(i);
    CHECK_EQ(Shape::compute_area(shape), i * i);
    delete shape;
    Wide *volatile one = new Wide, *volatile many = new (get_nothrow()) Wide[1 + i % 3];
    CHECK(((uintptr_t)one | (uintptr_t)many) % 256 == 0 && one->value + many[i % 3].value == 14);
    delete one;
    delete[] many;
    int *volatile numbers = new (get_nothrow()) int[1 + i]();
    CHECK_EQ(numbers[i], 0);
    delete[] numbers;
    std::vector<int> squares;
    for (int k = 0; k <= i % 6; k++)
      squares.push_back(k * k);
    CHECK_EQ(squares.at(i % 6), i % 6 * (i % 6));
  }
}

static bool is_amd() {
  bool result = false;
#pragma omp target map(result)
  {
#ifdef __AMDGPU__
    result = true;
#else
    result = false;
#endif
  }
  return result;
}

// clang guards a local static only for AMD. On NVIDIA one thread must come first.
static void test_local_static() {
  if (!is_amd()) {
#pragma omp target
    once();
  }
  EACH(i) CHECK_EQ(once(), 41);
}

static void test_wide_atomics() {
  EACH(i) {
    Triple seen, next;
    if (i % 8 == 0) {
      __atomic_load(&counter, &seen, __ATOMIC_RELAXED);
      do
        next = {seen.a + 1, seen.b + 2, seen.c + 3};
      while (!__atomic_compare_exchange(&counter, &seen, &next, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST));
    }
    next = {i, i, i};
    if (i % 2)
      __atomic_store(&token, &next, __ATOMIC_RELEASE);
    else
      __atomic_exchange(&token, &next, &next, __ATOMIC_ACQ_REL);
    CHECK(next.a == next.b && next.b == next.c);
  }
#pragma omp target update from(counter)
  CHECK(counter.a == 18 && counter.b == 36 && counter.c == 54);
}

static void fail(char how) {
#pragma omp target
  {
    std::vector<int> few(opaque(2));
    if (how == 'a')
      opaque(few.at(opaque(2)));
    if (how == 'r')
      few.reserve(-opaque(1));
    if (how == 'p')
      Square square(opaque(-1));
    if (how == 'n')
      Wide *volatile all = new Wide[1L << opaque(40)];
  }
}

int main(int argc, char **argv) {
  if (argc > 1)
    return fail(argv[1][0]), 0;
  RUN(test_new_and_delete);
  RUN(test_local_static);
  RUN(test_wide_atomics);
  failures += expect_abort("at", "std::out_of_range");
  failures += expect_abort("reserve", "std::length_error");
  // For NVIDIA, clang leaves a pure virtual function's slot null.
  if (is_amd())
    failures += expect_abort("pure", "a pure virtual function was called");
  failures += expect_abort("new", "std::bad_alloc");
  return failures != 0;
}
