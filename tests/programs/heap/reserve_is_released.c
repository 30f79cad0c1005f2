// The heap's reserve gives way to the program's own allocations, and returns once they are freed.
// only: nvptx
// env: OMPDEVICE_SIM_ALLOCATION_WAITS=1
// env: OMPDEVICE_SIM_MEMORY=4096
// levels: 2
// llvm-fails: its heap does not grow
#include "../openmp/support/check.h"
#include <stdlib.h>

static void allocate_on_device(size_t bytes) {
#pragma omp target
  {
    void *volatile block = malloc(bytes);
    CHECK(block);
  }
  report_check("malloc(%zu)", bytes);
}

int main(void) {
  allocate_on_device(32ul << 20);
  void *most_memory = omp_target_alloc(3700ul << 20, 0);
  CHECK(most_memory);
  allocate_on_device(32ul << 20);
  omp_target_free(most_memory, 0);
  allocate_on_device(1ul << 30);
  return failures != 0;
}
