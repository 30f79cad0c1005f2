// What the C, C++ and CUDA benchmarks share. Each is run as `PROGRAM NAME SIZE REPETITIONS`,
// reports each repetition on standard error, and exits with 0 only if its result is correct.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NEW(type, count) ((type *)calloc(count, sizeof(type)))

static int repetitions;

// The condition of the timed loop. A slow benchmark stops early, after at least two repetitions.
static inline bool should_repeat(void) {
  static int done = -1;
  static double start, total;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  double seconds = now.tv_sec + 1e-9 * now.tv_nsec;
  if (++done > 0) {
    fprintf(stderr, "repetition %.9f\n", seconds - start);
    total += done > 1 ? seconds - start : 0;
  }
  start = seconds;
  return done < repetitions && total < 0.25;
}

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

HOST_DEVICE static inline unsigned hash_index(unsigned x) {
  x = (x ^ x >> 16) * 0x45d9f3bu;
  x = (x ^ x >> 16) * 0x45d9f3bu;
  return x ^ x >> 16;
}

// Values from 0.5 to 1.5, the same in every run.
static inline double *make_random_values(long count, unsigned seed) {
  double *values = NEW(double, count);
  for (long i = 0; i < count; i++)
    values[i] = 0.5 + hash_index((unsigned)i + (seed << 28)) / 4294967296.0;
  return values;
}

static inline void check(double actual, double expected) {
  if (fabs(actual - expected) <= 1e-10 * fmax(1, fabs(expected)))
    return;
  fprintf(stderr, "wrong answer: actual %.17g, expected %.17g\n", actual, expected);
  exit(1);
}

struct benchmark {
  const char *name;
  void (*run)(int size);
};

#define BENCHMARK(function) {#function, function}

#define MAIN(...)                                                                                  \
  int main(int argc, char **argv) {                                                                \
    struct benchmark all[] = {__VA_ARGS__};                                                        \
    return run_named(all, sizeof all / sizeof *all, argc, argv);                                   \
  }

static inline int run_named(const struct benchmark *all, int count, int argc, char **argv) {
  for (int i = 0; i < count && argc == 4; i++)
    if (strcmp(all[i].name, argv[1]) == 0) {
      repetitions = atoi(argv[3]);
      all[i].run(atoi(argv[2]));
      return 0;
    }
  fprintf(stderr, "usage: %s NAME SIZE REPETITIONS\n", argv[0]);
  return 2;
}
