// Each function of complex.h agrees with the host's, in both precisions.
// flags: -Wno-atomic-alignment -latomic
// llvm-fails: it has none of these functions
#include <complex.h>
#include <stdio.h>

#define FUNCTIONS(X)                                                                               \
  X(creal) X(cimag) X(cabs) X(carg) X(conj) X(cproj) X(csqrt) X(cexp) X(clog) X(csin) X(ccos)      \
  X(ctan) X(csinh) X(ccosh) X(ctanh) X(casin) X(cacos) X(catan) X(casinh) X(cacosh) X(catanh)
#define NAME(function) #function,
#define CALL(function) *results++ = function(z), *results++ = function##f(single);

static const char *const names[] = {FUNCTIONS(NAME) "cpow", "* and /"};
enum { POINTS = 7, RESULTS = 2 * sizeof names / sizeof *names };

#pragma omp begin declare target
static void evaluate(double complex z, double complex *results) {
  float complex single = z;
  FUNCTIONS(CALL)
  *results++ = cpow(z, 0.5 - I), *results++ = cpowf(single, 0.5 - I);
  *results++ = z * z / (z + 3), *results++ = single * single / (single + 3);
}
#pragma omp end declare target

int main(void) {
  double complex points[POINTS] = {1 + 2 * I, -0.5 + 0.25 * I,  -3 - 4 * I, 0.125 - 25 * I, 30 + I,
                                   -2,        0x1p-20 * (1 + I)};
  double complex actual[POINTS][RESULTS], expected[RESULTS], sum = 0, expected_sum = 0;
#pragma omp target parallel for map(from : actual) map(sum)
  for (int i = 0; i < POINTS; i++) {
    evaluate(points[i], actual[i]);
#pragma omp atomic
    sum += points[i];
  }
  int mismatch_count = 0;
  for (int i = 0; i < POINTS; i++) {
    evaluate(points[i], expected);
    expected_sum += points[i];
    for (int k = 0; k < RESULTS; k++)
      if (!(cabs(actual[i][k] - expected[k]) <= (k % 2 ? 1e-5 : 1e-14) * cabs(expected[k])))
        mismatch_count = printf("%s, %s, point %d: actual %g%+gi, expected %g%+gi\n", names[k / 2],
                                k % 2 ? "float" : "double", i, creal(actual[i][k]),
                                cimag(actual[i][k]), creal(expected[k]), cimag(expected[k]));
  }
  return mismatch_count || sum != expected_sum;
}
