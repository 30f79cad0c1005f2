! The complex functions that flang leaves to the runtime, and complex arguments and results.
! llvm-fails: it has no complex functions such as cacos
include 'support/result_log.f90'

module cases
  use result_logs
  implicit none
contains
  subroutine run(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    call inverses(j, cmplx(0.6d0, -1.2d0, 8) * one)
    call inverses(j, cmplx(-2d0, 1d-3, 8) * one)
    call inverses(j, cmplx(1d-9, 3d-9, 8) * one)
  end subroutine

  subroutine inverses(j, z)
    !$omp declare target
    type(result_log), intent(inout) :: j
    complex(8), intent(in) :: z
    complex(8) :: double(8)
    complex(4) :: single(2)
    double = [sinh(z), cosh(z), asin(z), acos(z), atan(z), asinh(z), acosh(z), atanh(z)]
    call log_values(j, '~complex', [double%re, double%im])
    single = [sinh(cmplx(z)), acos(cmplx(z))]
    call log_values(j, '~~complex(4)', real([single%re, single%im], 8))
    double(:4) = [z**2, z**(-5 * count([z /= 0])), z**(0.5d0, 0.25d0), rotate(z)]
    call log_values(j, '~powers and a function', [double(:4)%re, double(:4)%im])
  end subroutine

  complex(8) function rotate(z)
    !$omp declare target
    complex(8), value :: z
    z = z * (0, 1)
    rotate = z
  end function
end module

include 'support/differential.f90'
