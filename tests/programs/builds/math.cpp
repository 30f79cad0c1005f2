// The vendors' math libraries and std::complex, against the host's.
#include <cmath>
#include <complex>
#include <cstdio>
#include <limits>

// Each is an expression of `x` in (0, 1), `y` in (-16, 16) and `huge`, or of the complex `z` and `w`.
#define REAL(F)                                                                                    \
  F(sin(y)) F(cos(y)) F(tan(y)) F(sin(huge)) F(cos(huge)) F(asin(x)) F(acos(x)) F(atan(y))         \
  F(atan2(y, x)) F(sinh(y)) F(cosh(y)) F(tanh(y)) F(asinh(y)) F(acosh(1 + x)) F(atanh(x))          \
  F(exp(y)) F(exp2(y)) F(expm1(x)) F(log(x)) F(log2(x)) F(log10(huge)) F(log1p(x)) F(logb(huge))   \
  F(pow(x, y)) F(sqrt(x)) F(cbrt(y)) F(hypot(x, y)) F(erf(y)) F(erfc(x)) F(tgamma(5 * x))          \
  F(lgamma(3 + huge)) F(ceil(y)) F(floor(y)) F(trunc(y)) F(round(y)) F(rint(y)) F(nearbyint(y))    \
  F(lround(y)) F(llrint(y)) F(fmod(huge, x)) F(remainder(y, x)) F(fma(x, y, huge)) F(fmin(x, y))   \
  F(fmax(x, y)) F(fdim(x, y)) F(fabs(y)) F(copysign(x, y)) F(ldexp(x, int(y))) F(ilogb(y))         \
  F(nextafter(x, y) - x) F(frexp(y, &power)) F((frexp(huge, &power), power)) F(modf(y, &whole))    \
  F(isnan(sqrt(y))) F(isinf(exp(huge))) F(isfinite(log(y))) F(signbit(y))
#define COMPLEX(F)                                                                                 \
  F(z * w) F(z / w) F(conj(z) + w) F(abs(z)) F(arg(z)) F(norm(z)) F(polar(x, y)) F(exp(z))         \
  F(log(z)) F(sqrt(z)) F(sin(w)) F(cosh(w)) F(pow(z, 3)) F(pow(z, w))

#define NAME(expression) #expression,
static const char *const NAMES[] = {REAL(NAME) COMPLEX(NAME)};
enum { FUNCTIONS = sizeof NAMES / sizeof *NAMES, POINTS = 8 };

#pragma omp begin declare target
template <class T> static void evaluate(const T *inputs, std::complex<T> *results) {
  using namespace std;
  const T x = inputs[0], y = inputs[1], huge = inputs[2];
  const complex<T> z(y, x), w(x, 1 - x);
  T whole;
  int power;
#define STORE(expression) *results++ = expression;
  REAL(STORE) COMPLEX(STORE)
}
#pragma omp end declare target

template <class T> static int count_mismatches(const char *type) {
  T inputs[POINTS][3];
  for (int point = 0; point < POINTS; point++) {
    inputs[point][0] = (point + 0.37) / POINTS;
    inputs[point][1] = 4.1 * point - 14.85;
    inputs[point][2] = std::pow(37.3, point);
  }
  std::complex<T> actual[POINTS][FUNCTIONS], expected[FUNCTIONS];
#pragma omp target parallel for map(to : inputs) map(from : actual)
  for (int point = 0; point < POINTS; point++)
    evaluate(inputs[point], actual[point]);

  int mismatch_count = 0;
  for (int point = 0; point < POINTS; point++) {
    evaluate(inputs[point], expected);
    for (int f = 0; f < FUNCTIONS; f++) {
      // OpenCL, which AMD's library follows, allows an error of 16 ulp in the least accurate.
      const T allowed = 16 * std::numeric_limits<T>::epsilon() * std::abs(expected[f]);
      if (std::abs(actual[point][f] - expected[f]) <= allowed)
        continue;
      printf("%s %s at point %d is %.17g%+.17gi, not %.17g%+.17gi\n", type, NAMES[f], point,
             actual[point][f].real(), actual[point][f].imag(), expected[f].real(),
             expected[f].imag());
      mismatch_count++;
    }
  }
  return mismatch_count;
}

int main() { return count_mismatches<float>("float") + count_mismatches<double>("double") != 0; }
