#pragma once

#pragma omp begin declare target
struct Shape {
  virtual int area() const = 0;
  virtual int sides() const { return 0; }
  virtual ~Shape() {}
};

// Its table of virtual functions is in the other translation unit.
struct Square : Shape {
  int side;
  explicit Square(int side) : side(side) {}
  int area() const override;
  int sides() const override;
};

// The constructors of both units append a digit each. Were it not volatile, the optimiser would run
// one unit's at compile time, out of priority order.
extern volatile int construction_order;
struct Signer {
  int digit;
  explicit Signer(int digit) : digit(digit) {
    construction_order = 10 * construction_order + digit;
  }
};

using Operation = int (*)(int);
Operation foreign_operation(int which);

int compute_sum(const int *numbers, int count);

// These use the state of the region that calls them, which both translation units must share.
int encode_region_state();
void add_partial_sum(int *sum, int count);
int sum_in_new_region(int count);
#pragma omp end declare target

int sum_in_own_kernel(int count);
