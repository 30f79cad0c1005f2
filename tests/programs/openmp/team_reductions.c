// Reductions within one team, over every operator and over types of many sizes.
// flags: -latomic
// llvm-fails: it has no task reductions
#include "support/check.h"

enum { N = 203 };

#define SIZES 1, 2, 7, 31, 32, 33, 63, 64, 65, 97, 129

static void test_every_operator(int threads) {
  int sum = 3, all = 1, any = 0, none = 0, low = 900, high = -900;
  unsigned and_bits = ~0u, or_bits = 1u << 31, xor_bits = 5;
  long product = 3;
#pragma omp target parallel for num_threads(threads) reduction(+ : sum) reduction(* : product)     \
    reduction(&& : all) reduction(|| : any, none) reduction(min : low) reduction(max : high)       \
    reduction(& : and_bits) reduction(| : or_bits) reduction(^ : xor_bits)                         \
    map(sum, product, all, any, none, low, high, and_bits, or_bits, xor_bits)
  for (int k = 0; k < N; k++) {
    sum += k;
    product *= k % 6 ? 1 : 2;
    all = all && k < N;
    any = any || k == N - 1;
    none = none || k < 0;
    low = MIN(low, 500 - k);
    high = k - 500 > high ? k - 500 : high;
    and_bits &= ~(1u << k % 20);
    or_bits |= 1u << k % 20;
    xor_bits ^= k;
  }
  CHECK_EQ(sum, 3 + N * (N - 1) / 2);
  CHECK_EQ(product, 3L << 34);
  CHECK(all && any && !none);
  CHECK_EQ(low, 501 - N);
  CHECK_EQ(high, N - 501);
  CHECK_EQ(and_bits, 0xfff00000);
  CHECK_EQ(or_bits, 0x800fffff);
  CHECK_EQ(xor_bits, 5 ^ N);
}

static void test_every_size_of_type(int threads) {
  unsigned char byte = 0;
  short half = 0;
  float single = 0;
  double _Complex pair = 0;
  int array[3] = {1, 2, 3};
#pragma omp target parallel for num_threads(threads)                                               \
    reduction(+ : byte, half, single, pair, array) map(byte, half, single, pair, array)
  for (int k = 0; k < N; k++) {
    byte += 3;
    half -= k;
    single += 0.5f;
    pair += __builtin_complex(1.0, -2.0);
    array[k % 3]++;
  }
  CHECK_EQ(byte, 3 * N % 256);
  CHECK_EQ(half, -N * (N - 1) / 2);
  CHECK(single == N * 0.5f && pair == __builtin_complex(1.0 * N, -2.0 * N));
  CHECK(array[0] == 69 && array[1] == 70 && array[2] == 70);
}

// Each thread contributes, whether or not it ran an iteration.
#define IN_ONE_REGION(threads)                                                                     \
  long members = 0, first = 0, second = 0, third = 0, size = 0;                                    \
  _Pragma("omp parallel num_threads(threads) reduction(+ : members)") {                            \
    members += omp_get_thread_num() + 1;                                                           \
    _Pragma("omp masked") size = omp_get_num_threads();                                            \
    _Pragma("omp for reduction(+ : first) nowait") for (int k = 0; k < 3; k++) first += k + 1;     \
    _Pragma("omp for reduction(+ : second) schedule(dynamic, 9)") for (int k = 0; k < N; k++)      \
        second += k;                                                                               \
    CHECK_EQ(first + second, 6 + N * (N - 1) / 2);                                                 \
    _Pragma("omp sections reduction(+ : third)") {                                                 \
      third += second;                                                                             \
      _Pragma("omp section") third += 1;                                                           \
    }                                                                                              \
    CHECK_EQ(third, second + 1);                                                                   \
  }                                                                                                \
  CHECK_EQ(members, size *(size + 1) / 2);                                                         \
  finished = size > 0;

static void test_several_in_a_generic_region(int threads) {
  int finished = 0;
#pragma omp target thread_limit(threads) map(finished)
  {
    int requested = opaque(threads);
    IN_ONE_REGION(threads)
    CHECK(size <= requested);
  }
  CHECK(finished);
}

static void test_several_in_part_of_a_block(int threads) {
  int finished = 0;
#pragma omp target thread_limit(192) map(finished)
  { IN_ONE_REGION(threads) }
  CHECK(finished);
}

static void test_by_rows(int threads) {
  long rows[7];
#pragma omp target teams distribute num_teams(2) thread_limit(threads) map(from : rows)
  for (int row = 0; row < 7; row++) {
    long sum = row;
#pragma omp parallel for reduction(+ : sum)
    for (int k = 0; k < row * 25; k++)
      sum += k;
    rows[row] = sum;
  }
  for (int row = 0; row < 7; row++)
    CHECK_EQ(rows[row], row + row * 25 * (row * 25 - 1) / 2);
}

static void test_with_the_task_modifier(int threads) {
  int in_region = 1, in_loop = 2, size = 0;
#pragma omp target parallel num_threads(threads) reduction(task, + : in_region)                    \
    map(in_region, in_loop, size)
  {
#pragma omp masked
    size = omp_get_num_threads();
    in_region += 1;
#pragma omp task in_reduction(+ : in_region)
    in_region += 10;
#pragma omp for reduction(task, + : in_loop)
    for (int k = 0; k < 40; k++)
#pragma omp task in_reduction(+ : in_loop)
      in_loop += k;
  }
  CHECK_EQ(in_region, 1 + 11 * size);
  CHECK_EQ(in_loop, 782);
}

int main(void) {
  RUN_FOR(test_every_operator, 1, 31, 65, 129);
  RUN_FOR(test_every_size_of_type, SIZES, 1024);
  RUN_FOR(test_several_in_a_generic_region, SIZES);
  RUN_FOR(test_several_in_part_of_a_block, SIZES);
  RUN_FOR(test_by_rows, 1, 33, 100);
  RUN_FOR(test_with_the_task_modifier, 1, 33, 70);
  return failures != 0;
}
