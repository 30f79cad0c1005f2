! Elemental math, which on NVIDIA comes from libdevice through the plugin.
! llvm-fails: it has no Fortran library
! levels: 0
include 'support/result_log.f90'

module cases
  use result_logs
  implicit none
contains
  subroutine run(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    integer :: i
    call double_precision(j, 0.7d0 * one, 2.3d0 * one, 3 * one)
    call single_precision(j, 0.7 * one, 2.3 * one, 3 * one)
    do i = -1, 1, 2
      call exact(j, i * 7.5d0 * one, 2d0 * one)
      call exact(j, i * 1d30 * one, -0.3d0 * one)
      call exact(j, i * 0.25d0 * one, 0.1d0 * one)
    end do
    call complex_numbers(j, cmplx(0.6d0, -1.2d0 * one, 8), cmplx(-2, 0.5d0 * one, 8))
  end subroutine

  subroutine double_precision(j, x, y, n)
    !$omp declare target
    type(result_log), intent(inout) :: j
    real(8), intent(in) :: x, y
    integer, intent(in) :: n
    call log_values(j, '~trigonometric', [sin(x), cos(x), tan(x), asin(x), acos(x), atan(x), &
                    atan2(x, -y)])
    call log_values(j, '~hyperbolic', [sinh(x), cosh(x), tanh(x), asinh(x), acosh(y), atanh(x)])
    call log_values(j, '~powers', [exp(x), log(x), log10(x), x**y, x**n, x**(-n), 2**x, 10**x, &
                    sqrt(x), hypot(x, y)])
    call log_values(j, '~special', [erf(x), erfc(x), erfc_scaled(y), erfc_scaled(20 * y), &
                    gamma(y), log_gamma(x)])
    call log_values(j, '~~single', 1d0 * [log_gamma(real(y)), bessel_j0(real(x)), &
                    bessel_j1(real(x)), bessel_jn(n, real(y)), bessel_y0(real(y)), &
                    bessel_y1(real(x)), bessel_yn(n, real(y))])
    call log_values(j, '~Bessel', [bessel_j0(x), bessel_j1(x), bessel_jn(n, y), bessel_y0(y), &
                    bessel_y1(x), bessel_yn(n, y)])
  end subroutine

  subroutine single_precision(j, x, y, n)
    !$omp declare target
    type(result_log), intent(inout) :: j
    real, intent(in) :: x, y
    integer, intent(in) :: n
    call log_values(j, '~~real(4)', real([sin(x), cos(x), tanh(x), atan2(x, y), exp(x), log(x), &
                    x**y, x**n, erf(x), gamma(y), hypot(x, y)], 8))
    call log_values(j, 'real(4), exact', [real(8) :: mod(y, x), modulo(-y, x), nint(-y), &
                    fraction(y), exponent(y), spacing(y), rrspacing(y), scale(y, n), &
                    set_exponent(y, -n), nearest(y, -x)])
  end subroutine

  subroutine exact(j, a, p)
    !$omp declare target
    type(result_log), intent(inout) :: j
    real(8), intent(in) :: a, p
    real(8) :: small
    small = max(-1d9, min(a, 1d9))
    call log_values(j, 'mod and modulo', [mod(a, p), modulo(a, p)])
    call log_values(j, 'rounding', [real(8) :: nint(small), nint(small, 8), anint(a), aint(a), &
                    floor(small), ceiling(small)])
    call log_values(j, 'model', [real(8) :: fraction(a), exponent(a), spacing(a), rrspacing(a), &
                    scale(a, -3), set_exponent(a, 5), nearest(a, p)])
  end subroutine

  subroutine complex_numbers(j, z, w)
    !$omp declare target
    type(result_log), intent(inout) :: j
    complex(8), intent(in) :: z, w
    complex(8) :: double(6)
    complex(4) :: single
    double = [z / w, (z * 1d200) / (w * 1d200), exp(z), sqrt(w), log(z), sin(z)]
    call log_values(j, '~complex', [double%re, double%im, abs(z)])
    single = cmplx(z) / cmplx(w)
    call log_values(j, '~~complex(4)', real([single%re, single%im, abs(single)], 8))
  end subroutine
end module

include 'support/differential.f90'
