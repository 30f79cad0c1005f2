// Checks on the host of what kernels have computed.
#pragma once

#include <stdio.h>

static int failures;

#define EXPECT_EQ(actual, expected)                                                                \
  do {                                                                                             \
    long actual_ = (long)(actual), expected_ = (long)(expected);                                   \
    if (actual_ != expected_ && __atomic_fetch_add(&failures, 1, __ATOMIC_RELAXED) < 20)           \
      printf("%s, line %d: %s is %ld, expected %ld\n", __func__, __LINE__, #actual, actual_,       \
             expected_);                                                                           \
  } while (0)
