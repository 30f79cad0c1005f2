// A local that is allocated in constant memory gets its value, in each thread and in a region.
// needs-passes: clang stores to constant memory
#include "../openmp/support/check.h"

int main(void) {
  int base = 23, table[3] = {1, 2, 3}, sums[8] = {0}, values[8] = {0};
#pragma omp target uses_allocators(omp_const_mem_alloc) allocate(omp_const_mem_alloc : base, table) \
    firstprivate(base, table) map(sums)
  {
#pragma omp parallel for
    for (int i = 0; i < 8; i++)
      sums[i] = base + table[i % 3];
  }
#pragma omp target parallel for uses_allocators(omp_const_mem_alloc) map(values)
  for (int i = 0; i < 8; i++) {
    const int square = i * i;
#pragma omp allocate(square) allocator(omp_const_mem_alloc)
    values[i] = square;
  }
  for (int i = 0; i < 8; i++) {
    CHECK_EQ(sums[i], 24 + i % 3);
    CHECK_EQ(values[i], i * i);
  }
  report_check("constant memory");
  return failures != 0;
}
