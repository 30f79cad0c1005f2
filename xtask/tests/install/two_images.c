// A program and a shared library that both print. The library is this file with -DLIBRARY.
#include <stdio.h>
#include <stdlib.h>

void print_from_library(void);

// Like an inline function of C++, it is in both images, and its launches have one identifier.
__attribute__((weak)) void print_from_both(void) {
#pragma omp target
  puts("both");
}

#ifdef LIBRARY
// Only the library's image has a heap, and each vendor's image needs different services.
void print_from_library(void) {
#pragma omp target
  {
    char *volatile block = malloc(16 << 20);
    printf("library %d\n", block != NULL);
  }
}
#else
int main(void) {
  print_from_both();
#pragma omp target
  printf("program %d\n", 1);
  print_from_library();
#pragma omp target
  printf("program %d\n", 2);
}
#endif
