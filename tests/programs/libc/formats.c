// The host formats each of printf's directives as its own C library does.
// levels: 2
// llvm-fails: it has no printf on AMD, and NVIDIA's returns the number of arguments
#include "support/child.h"
#include <stdint.h>

static void print_all(int is_offloaded) {
#pragma omp target if (is_offloaded)
  {
    const char *volatile absent = NULL, *unknown = "%y|%d\n";
    int length = printf("%d %ld %c %f %hhd %lld %hu %zx %g\n", -1, -2L, 'c', 0.5, 300, 1LL << 40,
                        70000, SIZE_MAX, 1e-9);
    length += printf("|%-6s|%6.2s|%*d|%*d|%.*f|%.*f|\n", "ab", "xyz", 4, 1, -4, 2, 1, 0.25, -1, 0.25);
    length += printf("%+05d %#o %#X % .3e %a %%%s %p\n", 7, 8, 255, 1234.5, 1.0, absent, (void *)16);
    length += printf("%300d|%s\n", 1, "a string that is longer than the sixty-four bytes of one packet");
    length += printf(unknown, 3);
    printf("%d\n", length);
  }
}

int main(int argc, char **argv) {
  if (argc > 1)
    return print_all(!strcmp(argv[1], "device")), 0;
  ChildResult expected = run_child("host"), actual = run_child("device");
  int is_equal = strlen(expected.output) > 300 && !strcmp(actual.output, expected.output);
  return check_child_result(is_equal, "expected", expected) +
         check_child_result(is_equal, "actual", actual);
}
