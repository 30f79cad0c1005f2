// Two translation units whose kernels call each other's functions. `cargo xtask test` also builds
// this with the plugin left out of the link, of both compilations, and of one compilation.
// with: mixed_unit.c
#include <stdio.h>

#define THIS_UNIT(name) main_##name
#define OTHER_UNIT(name) support_##name
#include "support/mixed_unit.h"

int support_run_kernels(int length);

int main(void) {
  int main_failures = main_run_kernels(1000), support_failures = support_run_kernels(1000);
  printf("failed kernels: %#x in the main unit, %#x in the support unit\n", main_failures,
         support_failures);
  return main_failures || support_failures;
}
