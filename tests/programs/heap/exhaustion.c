// Out of memory, malloc returns null and the heap stays usable; the runtime reports its failure.
// env: OMPDEVICE_SIM_MEMORY=24
// llvm-fails: it traps on AMD
#include "../libc/support/child.h"
#include "../openmp/support/check.h"

enum { THREADS = 40, KIB = 1 << 10 };

typedef struct Block {
  struct Block *next;
  long owner;
} Block;

#pragma omp begin declare target
Block *chains[THREADS];
char *volatile escaped;
// The allocator of globalized variables. The host's copy of the region needs a body.
#if defined(__NVPTX__) || defined(__AMDGPU__)
void *__kmpc_alloc_shared(size_t);
#else
#define __kmpc_alloc_shared malloc
#endif
#pragma omp end declare target

// Every thread allocates blocks until malloc fails. Returns the total number of bytes allocated.
static long exhaust_heap(long size) {
  long total = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(THREADS / 2)            \
    reduction(+ : total)
  for (int i = 0; i < THREADS; i++)
    for (Block *block; (block = malloc(size)); total += size) {
      *block = (Block){chains[i], i};
      chains[i] = block;
    }
  return total;
}

static void free_all(void) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(THREADS / 2)
  for (int i = 0; i < THREADS; i++)
    for (Block *block; (block = chains[i]); free(block)) {
      CHECK_EQ(block->owner, i);
      chains[i] = block->next;
    }
}

// A GPU has a thousand times the memory that the simulator is given here.
static void allocate_most_memory(void) {
  if (!getenv("OMPDEVICE_SIM_ARCH"))
    exhaust_heap(64 * KIB * KIB);
}

static void test_freed_memory_serves_each_size(void) {
  static const long sizes[] = {8 * KIB, 100 * KIB, 4 * KIB};
  long first = 0;
  for (int i = 0; i < LENGTH(sizes); i++) {
    allocate_most_memory();
    long total = exhaust_heap(sizes[i]);
    first = first ? first : total;
    CHECK(total > first / 10 * 9 && total > KIB * KIB);
    CHECK_EQ(exhaust_heap(sizes[i]), 0);
    free_all();
  }
}

static void share_a_large_local(void) {
  allocate_most_memory(), exhaust_heap(100 * KIB);
#pragma omp target
  escaped = __kmpc_alloc_shared(opaque(200 * KIB));
}

int main(int argc, char **argv) {
  if (argc > 1)
    return share_a_large_local(), 0;
  failures += expect_abort("local", "no memory left for a task or for a thread's shared variables");
  RUN(test_freed_memory_serves_each_size);
  return failures != 0;
}
