// The passes call a region directly, so it may capture more variables than the runtime could pass.
// needs-passes: the runtime passes at most 256 captures
// llvm-fails: it passes at most 64 captures
#include "support/captures.h"
#include "support/check.h"

#define TOO_MANY(X) TIMES_256(X, v) X(w)

int main(void) {
#pragma omp target parallel num_threads(1)
  CAPTURE(TOO_MANY)
  report_check("too many");
  return failures != 0;
}
