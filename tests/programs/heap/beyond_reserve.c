// If a request exceeds the reserve and cuMemAlloc waits, malloc returns null and the kernel goes on.
// A later kernel gets the memory.
// only: nvptx
// env: OMPDEVICE_SIM_ALLOCATION_WAITS=1
// expect-output: the kernel continued
// levels: 2
// llvm-fails: its heap does not grow
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  void *early, *small, *late = NULL;
#pragma omp target map(from : early, small)
  {
    early = malloc(3ul << 30);
    small = malloc(32 << 20);
    puts("the kernel continued");
  }
  // The delayed allocation completes on another host thread.
  for (int attempt = 0; attempt < 5 && !late; attempt++, usleep(100000))
#pragma omp target map(from : late)
    late = malloc(3ul << 30);
  int must_wait = getenv("OMPDEVICE_SIM_ARCH") != NULL;
  printf("%p %p %p\n", early, small, late);
  return (must_wait && early) || !small || !late;
}
