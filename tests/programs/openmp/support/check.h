// Checks that work alike on the host and on the device, without printing there.
#pragma once

#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#pragma omp begin declare target
// The line of a failed check in the upper half, and its actual value in the lower.
unsigned long last_failure;

// A call that the optimiser cannot see into, so a kernel whose serial part makes it stays generic.
__attribute__((noinline, optnone, unused)) static int opaque(int value) { return value; }
#pragma omp end declare target

// Macros, because a function called from both serial and parallel code would keep kernels generic.
#define CHECK_EQ(actual, expected)                                                                 \
  do {                                                                                             \
    long actual_ = (long)(actual);                                                                 \
    if (actual_ != (long)(expected))                                                               \
      __atomic_store_n(&last_failure, (unsigned long)__LINE__ << 32 | (unsigned)actual_,           \
                       __ATOMIC_RELAXED);                                                          \
  } while (0)
#define CHECK(condition) CHECK_EQ(!!(condition), 1)

// Relaxed, so that counting orders nothing and hides no race.
#define COUNT(counter) __atomic_fetch_add(&(counter), 1, __ATOMIC_RELAXED)

#define LENGTH(array) ((int)(sizeof(array) / sizeof(*(array))))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define CLEAR(object) memset(&(object), 0, sizeof(object))

static int failures;

// Ends a check, and prints its name if anything failed since the last call.
__attribute__((format(printf, 1, 2))) static void report_check(const char *name, ...) {
  unsigned long host_failure = last_failure;
#pragma omp target update from(last_failure)
  unsigned long failure = last_failure ? last_failure : host_failure;
  if (!failure)
    return;
  va_list arguments;
  va_start(arguments, name);
  vprintf(name, arguments);
  va_end(arguments);
  printf(": line %d, actual value %d\n", (int)(failure >> 32), (int)failure);
  fflush(stdout);
  failures++;
  last_failure = 0;
#pragma omp target update to(last_failure)
}

// Runs a host function as one named check.
#define RUN(check) (check(), report_check(#check))

// Runs it for each of some sizes.
#define RUN_FOR(check, ...)                                                                        \
  do {                                                                                             \
    const int sizes_[] = {__VA_ARGS__};                                                            \
    for (int index_ = 0; index_ < LENGTH(sizes_); index_++)                                        \
      check(sizes_[index_]), report_check(#check "(%d)", sizes_[index_]);                          \
  } while (0)
