// OpenMP's rules for the small objects that a launch passes without libomptarget's map table. Each
// check repeats, because an object is cached only once its content has recurred.
#include <initializer_list>

#include "../openmp/support/check.h"

enum { ITEM_COUNT = 40, ROUND_COUNT = 5 };

struct Pair {
  int first, second;
};

static int read_table(int (&table)[4], int index) {
  int value;
#pragma omp target map(from : value)
  value = table[index];
  return value;
}

static void check_read_only_object(int round) {
  int table[4] = {1, 2, 3, 4};
  CHECK_EQ(read_table(table, 3), 4);
  table[3] = round;
  CHECK_EQ(read_table(table, 3), round);
#pragma omp target data map(to : table)
  {
    table[3] = -1;
    CHECK_EQ(read_table(table, 3), round);
    int value;
#pragma omp target map(always, to : table) map(from : value)
    value = table[3];
    CHECK_EQ(value, -1);
    table[3] = -2;
    CHECK_EQ(read_table(table, 3), -1);
  }
  // An implicit map uses the part that is present.
#pragma omp target data map(to : table[2 : 2])
  {
    table[3] = -3;
    CHECK_EQ(read_table(table, 3), -2);
  }
}

static void add_indices(long &sum) {
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < ITEM_COUNT; i++)
    sum += i;
}

static void check_result(int round) {
  long sum = round;
  add_indices(sum);
  CHECK_EQ(sum, round + 780);
#pragma omp target data map(tofrom : sum)
  {
    add_indices(sum);
    CHECK_EQ(sum, round + 780);
    sum = -1;
  }
  CHECK_EQ(sum, round + 2 * 780);

  Pair pair = {1, 2};
  int input = round, output[1], *section = output;
#pragma omp target map(to : pair.first, input) map(from : pair.second, section[0 : 1])
  section[0] = pair.second = ++pair.first + ++input;
  CHECK(pair.first == 1 && input == round);
  CHECK(pair.second == round + 3 && output[0] == round + 3);
}

static void check_aliases(int round) {
  int table[4] = {1, 2, 3, 4}, *alias = &table[1], value;
#pragma omp target map(from : value)
  {
    alias[1] = round;
    value = table[2];
  }
  CHECK(value == round && table[2] == round);
}

// The kernel takes `pair` by value, since it begins by copying it.
static int copy_pair(Pair &pair) {
  int value;
#pragma omp target map(from : value)
  {
    Pair copy = pair;
    value = 10 * copy.first + copy.second;
  }
  return value;
}

static void check_by_value_object(int round) {
  Pair pair = {1, round};
  CHECK_EQ(copy_pair(pair), 10 + round);
#pragma omp target data map(to : pair)
  {
    pair = {-1, -1};
    CHECK_EQ(copy_pair(pair), 10 + round);
  }
}

template <typename Body> static void run_with_map(int *data, Body body) {
#pragma omp target teams distribute parallel for map(tofrom : data[ : ITEM_COUNT])
  for (int i = 0; i < ITEM_COUNT; i++)
    body(i);
}

static void check_lambda(int round) {
  int storage[ITEM_COUNT], *data = storage;
  auto *offset = static_cast<int *>(omp_target_alloc(sizeof(int), omp_get_default_device()));
  omp_target_memcpy(offset, &round, sizeof round, 0, 0, omp_get_default_device(), omp_get_initial_device());
  char factor = round + 1;
  run_with_map(data, [=](int i) { data[i] = factor * i + *offset; });
  CHECK_EQ(data[ITEM_COUNT - 1], factor * (ITEM_COUNT - 1) + round);
  omp_target_free(offset, omp_get_default_device());
}

struct Span {
  int length, *data;
  void add(int value) {
#pragma omp target teams distribute parallel for map(this[0], data[1 : length - 1])
    for (int i = 1; i < length; i++)
      data[i] += value;
  }
};

static void check_attached_pointer(int) {
  int data[ITEM_COUNT] = {};
  Span span = {ITEM_COUNT, data};
  span.add(1);
  CHECK_EQ(data[ITEM_COUNT - 1], 1);
#pragma omp target data map(tofrom : data)
  {
    span.add(2);
    CHECK_EQ(data[ITEM_COUNT - 1], 1);
  }
  CHECK(data[ITEM_COUNT - 1] == 3 && span.data == data);
  CHECK(!omp_target_is_present(data, omp_get_default_device()));
}

int main() {
  for (int round = 0; round < ROUND_COUNT; round++) {
    for (auto check : {check_read_only_object, check_result, check_aliases, check_by_value_object, check_lambda,
                       check_attached_pointer})
      check(round);
    report_check("round %d", round);
  }
  return failures;
}
