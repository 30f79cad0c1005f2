// An interop object of the type `targetsync` can be used and destroyed, more than once.
// needs-passes: only the host library can wait for the object's stream
// flags: -fopenmp-version=52
// levels: 2
#include <omp.h>

#include "../builds/support/expect.h"

int main(void) {
  int value = 0, status;
  for (int round = 1; round <= 2; round++) {
    omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object)
    if (object != omp_interop_none)
      EXPECT_EQ(omp_get_interop_ptr(object, omp_ipr_targetsync, &status) != 0, 1);
#pragma omp interop use(object)
#pragma omp target map(value) nowait depend(inout : value)
    value++;
#pragma omp interop destroy(object) depend(inout : value)
    EXPECT_EQ(value, round);
    EXPECT_EQ(object == omp_interop_none, 1);
  }
  return failures != 0;
}
