// Loop nests whose teams may become lane groups, and whose `simd` loops may run on threads. Each runs
// on the host and on the device, for sizes that select each size of group.
// flags: -Wno-pass-failed
// env: KMP_WARNINGS=0
// levels: 2
#include "../openmp/support/check.h"

enum { CAPACITY = 4200, BIN_COUNT = 4 };

#define TARGET(directive)                                                                          \
  _Pragma(STRING(omp target directive if (target : is_offloaded)                                   \
                     map(tofrom : a[0 : CAPACITY], b[0 : CAPACITY])))
#define STRING(...) #__VA_ARGS__
// The host's vectorizer does not preserve forward dependences.
#if defined(__NVPTX__) || defined(__AMDGPU__)
#define SIMD(...) _Pragma(STRING(omp simd __VA_ARGS__))
#else
#define SIMD(...)
#endif
#define NEST(name) static void name(int rows, int columns, int *a, int *b, int is_offloaded)
#define ROWS for (int i = 0; i < rows; i++)
#define COLUMNS for (int j = 0; j < columns; j++)
#define AT(offset) (i * (columns + 1) + j + (offset))

#pragma omp begin declare target
__attribute__((noinline)) static int scramble(int value) { return value * 7 % 11; }

static void add_row(int *row, int columns, int addend) {
  SIMD()
  COLUMNS row[j] += addend + j;
}
#pragma omp end declare target

NEST(distribute_simd) {
  int last = -1;
  TARGET(teams distribute simd lastprivate(last) map(last))
  for (int i = 0; i < rows * columns; i++)
    a[i] += last = b[i] + i;
  b[0] = last;
}

NEST(teams_loop_with_call) {
  long sum = 3;
  TARGET(teams loop reduction(+ : sum))
  for (unsigned i = 0; i < (unsigned)(rows * columns); i++)
    sum += a[i] = scramble(b[i]);
  b[0] = sum;
}

NEST(row_reductions) {
  TARGET(teams distribute)
  ROWS {
    int sum = i, maximum = -5;
    double product = 1;
    SIMD(reduction(+ : sum) reduction(max : maximum) reduction(* : product))
    COLUMNS {
      if (a[AT(0)] % 3)
        sum -= a[AT(0)];
      maximum = a[AT(0)] > maximum ? a[AT(0)] : maximum;
      product *= a[AT(0)] % 2 ? -1 : 1;
    }
    b[i] += sum + 1000 * maximum * product;
  }
}

// `simd` preserves dependences that are lexically forward, also between the arms of a branch.
NEST(forward_dependences) {
  TARGET(teams distribute parallel for)
  ROWS {
    SIMD()
    COLUMNS {
      a[AT(0)] = a[AT(1)] + 1;
      if (j % 2 == 0)
        b[AT(1)] = a[AT(0)] + j;
      else
        a[AT(0)] += b[AT(0)];
    }
  }
}

// A backward dependence, and a recurrence that no clause declares.
NEST(serial_simd_loops) {
  TARGET(teams distribute)
  ROWS {
    SIMD(safelen(2))
    for (int j = 2; j < columns; j++)
      a[AT(0)] += a[AT(-2)] % 5;
    int previous = i;
    SIMD()
    COLUMNS previous = (3 * previous + a[AT(0)]) % 7;
    b[i] = previous;
  }
}

// Any two iterations may update the same element.
NEST(counts_in_simd) {
  TARGET(teams distribute)
  ROWS {
    int counts[BIN_COUNT] = {0};
    SIMD()
    COLUMNS counts[a[AT(0)] % BIN_COUNT]++;
    b[i] = counts[0] + 2 * counts[1] + 3 * counts[3];
  }
}

NEST(private_and_shared_arrays) {
  TARGET(teams distribute parallel for)
  ROWS {
    int window[9] = {0}, scratch[3];
    SIMD(private(scratch))
    for (int j = 0; j < MIN(columns, 9); j++) {
      for (int k = 0; k < 3; k++)
        scratch[k] = a[AT(0)] + k;
      window[j] = scratch[1] * scratch[2];
    }
    b[i] = window[i % 9];
  }
}

NEST(nested_reductions) {
  long sum = 7;
  TARGET(teams distribute parallel for reduction(+ : sum))
  ROWS {
    add_row(a + i * columns, columns, i);
    SIMD(reduction(+ : sum))
    COLUMNS sum += a[i * columns + j];
  }
  b[0] = sum;
}

NEST(inner_loop_construct) {
  TARGET(teams loop)
  ROWS {
#pragma omp loop
    COLUMNS a[AT(0)] += b[j];
  }
}

NEST(inner_regions) {
  int total = 1;
  TARGET(teams distribute reduction(+ : total))
  ROWS {
    int sum = 0;
#pragma omp parallel for reduction(+ : sum)
    COLUMNS sum += a[AT(0)];
    b[i] = sum;
    if (i % 3 == 0)
      continue;
#pragma omp parallel
    {
#pragma omp for
      COLUMNS a[AT(0)] -= sum;
#pragma omp single
      b[i] += a[i * (columns + 1)];
    }
    total += b[i];
  }
  b[rows] = total;
}

// The rows' lengths come from memory.
NEST(ragged_rows) {
  TARGET(teams distribute)
  ROWS {
    int length = b[i] % (columns + 1), sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int j = 0; j < length; j++)
      sum += a[AT(0)];
    b[i] = sum;
  }
}

NEST(simd_with_fixed_teams) {
  TARGET(teams distribute num_teams(3))
  ROWS add_row(a + i * columns, columns, b[i]);
}

NEST(target_simd) {
  TARGET(simd)
  for (int i = 0; i < rows * columns; i++)
    a[i] = a[i + 1] + b[i];
}

#define ENTRY(name) {#name, name}
static const struct {
  const char *name;
  void (*run)(int, int, int *, int *, int);
} nests[] = {
    ENTRY(distribute_simd),           ENTRY(teams_loop_with_call), ENTRY(row_reductions),
    ENTRY(forward_dependences),       ENTRY(serial_simd_loops),    ENTRY(counts_in_simd),
    ENTRY(private_and_shared_arrays), ENTRY(nested_reductions),    ENTRY(inner_loop_construct),
    ENTRY(inner_regions),             ENTRY(ragged_rows),          ENTRY(simd_with_fixed_teams),
    ENTRY(target_simd),
};

int main(void) {
  static const int sizes[][2] = {{0, 5}, {3, 0}, {9, 1}, {37, 3}, {21, 13}, {5, 32}, {3, 301}};
  static int arrays[2][2][CAPACITY];
  for (int nest = 0; nest < LENGTH(nests); nest++)
    for (int size = 0; size < LENGTH(sizes); size++) {
      for (int side = 0; side < 2; side++) {
        for (int i = 0; i < CAPACITY; i++)
          arrays[side][0][i] = i * 5 % 23, arrays[side][1][i] = i * 3 % 17;
        nests[nest].run(sizes[size][0], sizes[size][1], arrays[side][0], arrays[side][1], side);
      }
      for (int i = 0; i < CAPACITY; i++) {
        CHECK_EQ(arrays[1][0][i], arrays[0][0][i]);
        CHECK_EQ(arrays[1][1][i], arrays[0][1][i]);
      }
      report_check("%s, %d x %d", nests[nest].name, sizes[size][0], sizes[size][1]);
    }
  return failures;
}
