// malloc and its family, from whole, partial and divergent warps, and across kernels.
// flags: -D_GNU_SOURCE
// llvm-fails: it has no calloc or realloc, and its heap does not grow
#include "../openmp/support/check.h"
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef LOAD
#define LOAD 1
#endif

enum { TEAMS = 3 * LOAD, THREADS = 100, N = TEAMS * THREADS, MIB = 1 << 20 };

#define EACH(i)                                                                                    \
  _Pragma("omp target teams distribute parallel for num_teams(TEAMS) thread_limit(THREADS)")       \
  for (int i = 0; i < N; i++)

#pragma omp begin declare target
char *blocks[N];

static unsigned hash_index(unsigned n) { return (n + 1) * 2654435761u >> 8; }

// Sizes are log-uniform, from 0 bytes to 64 KiB.
static size_t get_block_size(int n) { return hash_index(n) % 65536 >> hash_index(n + N) % 17; }

// Out of line, so that the optimiser keeps each allocation and trusts no alignment.
__attribute__((noinline, optnone)) static void *hidden(void *block) { return block; }

static char *write_pattern(void *block, size_t size, int tag) {
  char *bytes = hidden(block);
  CHECK(bytes && (uintptr_t)bytes % 16 == 0);
  if (size)
    bytes[0] = bytes[size / 2] = bytes[size - 1] = tag % 127;
  return bytes;
}

static char *is_intact(char *bytes, size_t size, int tag) {
  if (size)
    CHECK_EQ(bytes[0] + bytes[size / 2] + bytes[size - 1], tag % 127 * 3);
  return bytes;
}
#pragma omp end declare target

static int compare_addresses(const void *left, const void *right) {
  char *a = blocks[*(const int *)left], *b = blocks[*(const int *)right];
  return (a > b) - (a < b);
}

static void test_another_kernel_frees(void) {
  EACH(i) blocks[i] = write_pattern(malloc(get_block_size(i)), get_block_size(i), i);
#pragma omp target update from(blocks)
  int order[N];
  for (int i = 0; i < N; i++)
    order[i] = i;
  qsort(order, N, sizeof *order, compare_addresses);
  for (int *i = order; i < order + N - 1; i++)
    CHECK(blocks[*i] + get_block_size(*i) <= blocks[i[1]] && blocks[*i] != blocks[i[1]]);
  EACH(i) {
    int other = (7 * i + 3) % N;
    free(is_intact(blocks[other], get_block_size(other), other));
  }
}

// Kernels that may run at once swap their blocks through the slots.
static void test_concurrent_kernels_exchange_blocks(void) {
  EACH(i) blocks[i] = NULL;
  for (int kernel = 0; kernel < 2; kernel++) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(64) nowait
    for (int i = 0; i < N; i++) {
      int slot = hash_index(i) % 50;
      char *block = write_pattern(malloc(get_block_size(slot)), get_block_size(slot), slot);
      // NVIDIA's code generator drops the memory ordering of an exchange, but not of this one.
      char *old = NULL;
      while (!__atomic_compare_exchange_n(&blocks[slot], &old, block, 0, __ATOMIC_ACQ_REL,
                                          __ATOMIC_RELAXED))
        ;
      if (old)
        free(is_intact(old, get_block_size(slot), slot));
    }
  }
#pragma omp taskwait
  EACH(i) free(blocks[i]);
}

static void test_divergent_lanes_churn(void) {
  EACH(i) {
    char *kept = NULL;
    for (int round = 0; round < i % 5; round++) {
      size_t size = 1 + hash_index(i / 16 + round) % 200;
      if (hash_index(i + round) % 3 == 0) {
        free(is_intact(write_pattern(malloc(size), size, i), size, i));
      } else {
        free(kept ? is_intact(kept, 1, i) : NULL);
        kept = write_pattern(malloc(size), size, i);
      }
    }
    free(kept);
  }
}

// One block in 8 stays, so no slab is ever empty, and freed blocks must be reused.
static void test_holes_are_reused(void) {
  enum { ROUNDS = 6, SIZE = 4000 };
  static char *seen[ROUNDS][N];
  int repeats = 0;
  for (int round = 0; round < ROUNDS; round++) {
    EACH(i) {
      if (round && i % 8)
        free(is_intact(blocks[i], SIZE, i));
      if (!round || i % 8)
        blocks[i] = write_pattern(malloc(SIZE), SIZE, i);
    }
#pragma omp target update from(blocks)
    memcpy(seen[round], blocks, sizeof blocks);
  }
  for (int i = 0; i < N; i++)
    repeats += !!memmem(seen, sizeof seen - sizeof blocks, &blocks[i], sizeof *blocks);
  CHECK(repeats > N * 3 / 4);
  EACH(i) free(is_intact(blocks[i], SIZE, i));
}

// Each warp frees a few blocks in many slabs, so small refills race with fallback allocation.
static void test_concurrent_warps_churn(void) {
  enum { SLOTS = 8 };
  static char *slots[N][SLOTS];
#pragma omp target data map(alloc : slots)
  for (size_t size = 400; size < 8000; size *= 16) {
    EACH(i)
    for (int slot = 0; slot < SLOTS; slot++) slots[i][slot] = write_pattern(malloc(size), size, i);
    EACH(i) for (int round = 0; round < 6; round++) {
      char **slot = &slots[i][hash_index(i + N * round) % SLOTS];
      free(is_intact(*slot, size, i));
      *slot = write_pattern(malloc(size), size, i);
    }
    EACH(i) for (int slot = 0; slot < SLOTS; slot++) free(is_intact(slots[i][slot], size, i));
  }
}

static void test_zeroed_and_aligned(void) {
  EACH(i) {
    size_t size = 1 + i % 41, align = (size_t)8 << i % 15;
    free(hidden(memset(malloc(size), 1, size)));
    char *zeros = hidden(calloc(size, 1));
    for (size_t at = 0; at < size; at++)
      CHECK_EQ(zeros[at], 0);
    free(zeros);
    void *block = NULL;
    if (i % 2)
      block = aligned_alloc(align, size);
    else
      CHECK_EQ(posix_memalign(&block, align, size), 0);
    CHECK_EQ((uintptr_t)write_pattern(block, size, i) % align, 0);
    free(block);
  }
}

static void test_realloc_keeps_the_contents(void) {
#pragma omp target parallel for num_threads(40)
  for (int i = 0; i < 40; i++) {
    size_t size = 1 + i;
    char *block = write_pattern(realloc(hidden(NULL), size), size, i);
    for (size_t larger = 3 * size; larger < (i ? 600 : 40000); size = larger, larger *= 3)
      block = write_pattern(is_intact(realloc(block, larger), size, i), larger, i);
    CHECK(!hidden(realloc(block, (size_t)-opaque(2))));
    free(is_intact(realloc(is_intact(block, size, i), 1), 1, i));
  }
}

static void test_odd_requests(void) {
#pragma omp target
  {
    size_t huge = -opaque(1);
    void *block = NULL;
    CHECK(!hidden(malloc(huge)) && !hidden(malloc(huge / 2)));
    CHECK(!hidden(calloc(huge / 2 + 2, 2)));
    CHECK(!hidden(aligned_alloc(opaque(48), 96)));
    CHECK_EQ(posix_memalign(&block, opaque(4), 8), EINVAL);
    CHECK_EQ(posix_memalign(&block, 64, huge), ENOMEM);
    char *whole = strdup(hidden("device")), *part = strndup(whole, opaque(3));
    CHECK(!strcmp(whole, "device") && !strcmp(part, "dev"));
    free(whole), free(part);
  }
}

// Exceeds both the arena and NVIDIA's own heap, with default settings.
static void test_grows_under_concurrent_requests(void) {
  EACH(i) blocks[i] = write_pattern(malloc(i % 2 ? 8000 : 200000), 8000, i);
  EACH(i) free(is_intact(blocks[i], 8000, i));
}

// On NVIDIA this links only if no heap function uses more than 64 registers.
static void test_largest_team(void) {
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1024)
  for (int i = 0; i < 1024; i++)
    free(is_intact(realloc(write_pattern(calloc(1, 24), 24, i), 40), 24, i));
}

static void test_allocates_one_gibibyte(void) {
  for (int round = 0; round < 2; round++) {
#pragma omp target
    blocks[0] = write_pattern(malloc(1024L * MIB), 1024L * MIB, round);
#pragma omp target
    free(is_intact(blocks[0], 1024L * MIB, round));
  }
}

int main(void) {
  RUN(test_another_kernel_frees);
  RUN(test_concurrent_kernels_exchange_blocks);
  RUN(test_divergent_lanes_churn);
  RUN(test_holes_are_reused);
  RUN(test_concurrent_warps_churn);
  RUN(test_zeroed_and_aligned);
  RUN(test_realloc_keeps_the_contents);
  RUN(test_odd_requests);
  RUN(test_grows_under_concurrent_requests);
  RUN(test_largest_team);
  RUN(test_allocates_one_gibibyte);
  return failures != 0;
}
