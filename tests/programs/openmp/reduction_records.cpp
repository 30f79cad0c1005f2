// Reductions with unusual records: tiny, padded, large, or user-defined.
#include "support/check.h"

enum { N = 300 };

#define TWENTY a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t

// Twenty bytes, which are shuffled as twenty words.
static void test_twenty_chars(int threads) {
  unsigned char TWENTY;
  a = b = c = d = e = f = g = h = i = j = k = l = m = n = o = p = q = r = s = t = 1;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(threads)                \
    reduction(+ : TWENTY)
  for (int at = 0; at < 200; at++) {
    a += 1, b += 2, c += 3, d += 4, e += 5, f += 6, g += 7, h += 8, i += 9, j += 10;
    k += 11, l += 12, m += 13, n += 14, o += 15, p += 16, q += 17, r += 18, s += 19, t += 20;
  }
  int step = 0;
  const unsigned char totals[] = {TWENTY};
  for (unsigned char total : totals)
    CHECK_EQ(total, (1 + 200 * ++step) % 256);
}

// The size that the compiler passes, 3 x 8, is neither the record's nor the sum of its parts.
static void test_padded(int threads) {
  char before = 0, after = 0;
  double middle = 0;
#pragma omp target teams distribute parallel for num_teams(5) thread_limit(threads)                \
    reduction(| : before, after) reduction(+ : middle)
  for (int k = 0; k < N; k++)
    before |= k == 0, middle += k, after |= (k == N - 1) * 2;
  CHECK(before == 1 && middle == N * (N - 1) / 2 && after == 2);
}

static void test_array_section(int threads) {
  int bins[44] = {};
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(threads)                \
    reduction(+ : bins[2 : 40]) map(bins)
  for (int k = 0; k < 120; k++)
    bins[2 + k % 40] += k;
  for (int k = 0; k < 44; k++)
    CHECK_EQ(bins[k], k < 2 || k >= 42 ? 0 : 3 * (k - 2) + 120);
}

struct Best {
  double value;
  int index;
  char tag[3];
};
#pragma omp declare reduction(best:Best : omp_out =                                                \
                                  omp_in.value > omp_out.value ? omp_in : omp_out)                 \
    initializer(omp_priv = omp_orig)

// Every private copy starts as the original, which may itself be the result.
static void test_starts_from_the_original(int start) {
  Best found = {(double)start, -1, "no"};
#pragma omp target teams distribute parallel for num_teams(4) thread_limit(37)                     \
    reduction(best : found) map(found)
  for (int k = 0; k < N; k++)
    if (int value = k * 37 % N; value > found.value)
      found = {(double)value, k, "ok"};
  CHECK_EQ(found.value, start >= N ? start : N - 1);
  CHECK_EQ(found.index, start >= N ? -1 : 227);
  CHECK(!strcmp(found.tag, start >= N ? "no" : "ok"));
}

// The identity is not all zeros, and `parts` shows whether a copy was dropped or reduced twice.
struct CountedProduct {
  long product = 1;
  int parts = 0;
  void operator*=(const CountedProduct &other) { product *= other.product, parts += other.parts; }
};
#pragma omp declare reduction(*:CountedProduct : omp_out *= omp_in)

static void test_each_copy_counts_once(int threads) {
  CountedProduct counted;
  int members = 0;
#pragma omp target teams num_teams(3) thread_limit(threads) reduction(* : counted)                 \
    map(counted, members)
#pragma omp parallel reduction(* : counted)
  {
    counted *= {omp_get_thread_num() == omp_get_num_threads() - 1 ? 3 : 1, 1};
    COUNT(members);
  }
  CHECK_EQ(counted.product, 27);
  CHECK_EQ(counted.parts, members);
}

int main() {
  RUN_FOR(test_twenty_chars, 7, 65);
  RUN_FOR(test_padded, 1, 33, 128);
  RUN_FOR(test_array_section, 3, 70);
  RUN_FOR(test_starts_from_the_original, -5, 1000);
  RUN_FOR(test_each_copy_counts_once, 1, 31, 33, 100);
  return failures != 0;
}
