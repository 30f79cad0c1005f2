// A warning lets the kernel continue, and a fatal error aborts it. Both print their message.
// expect-output: sample warning
// expect-output: continued
// expect-failure: sample fatal error
// llvm-fails: it has no __kmpc_error
#include <stdio.h>

int main(void) {
  int continued = 0;
#pragma omp target map(continued)
  {
#pragma omp error at(execution) severity(warning) message("sample warning")
#pragma omp error at(execution) severity(warning)
    continued = 1;
  }
  if (continued)
    puts("continued");
  fflush(stdout);
#pragma omp target parallel num_threads(40)
  {
#pragma omp masked filter(35)
    {
#pragma omp error at(execution) severity(fatal) message("sample fatal error")
    }
  }
}
