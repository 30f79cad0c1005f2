// Kernels call `indirect` functions by their host addresses, and virtual functions of mapped objects.
// flags: -Wno-openmp-mapping
// needs-passes: clang does not translate the addresses
#include "../builds/support/expect.h"

int triple(int x) { return 3 * x; }
int increment(int x) { return x + 1; }
#pragma omp declare target to(triple, increment) indirect

#pragma omp begin declare target
static int negate(int x) { return -x; }

struct Root { int root = 5; };
struct Shape : virtual Root { virtual int get_area() { return 1; } };
struct Label { virtual int get_label() { return 2; } };
struct Square : Shape, Label {
  int side = 3;
  int get_area() override { return side * side; }
  int get_label() override { return root + side; }
};

__attribute__((noinline)) static int describe(Shape *shape, Label *label) {
  return 100 * shape->get_area() + 10 * label->get_label() + shape->root;
}
#pragma omp end declare target

int main(int argc, char **) {
  int (*functions[])(int) = {triple, increment};
  int values[3];
#pragma omp target parallel for map(functions, values)
  for (int k = 0; k < 3; k++)
    values[k] = (k < 2 ? functions[k] : negate)(7);
  EXPECT_EQ(values[0], 21);
  EXPECT_EQ(values[1], 8);
  EXPECT_EQ(values[2], -7);

  Square square;
  square.side = 1 + argc;
#pragma omp target map(square, values)
  {
    values[0] = describe(&square, &square);
    Square local;
    values[1] = describe(&local, &local);
  }
  EXPECT_EQ(values[0], 475);
  EXPECT_EQ(values[1], 985);
  return failures != 0;
}
