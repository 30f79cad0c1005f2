! The reduction and location intrinsics, whole and by dimension, with masks, ties and NaNs.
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
    real(8) :: whole(0:5, -1:1, 3)
    integer :: i, dim
    whole = reshape([(mod(5 * i, 7) - 2.5d0 * one, i = 1, 54)], shape(whole))
    call whole_array(j, whole(5:0:-2, :, 1:3:2), one)
    do dim = one, 3
      call by_dimension(j, whole(5:0:-2, :, 1:3:2), dim)
    end do
    call kinds(j, whole(:, 0, 2))
    call edges(j, one)
  end subroutine

  subroutine whole_array(j, a, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    real(8), intent(in) :: a(:, :, :)
    integer, intent(in) :: one
    call log_values(j, 'values', [sum(a), sum(a, a > 0), sum(a, one == 0), product(a, a < 0), &
                    maxval(a), minval(a, a > 0)])
    call log_values(j, '~norm2', norm2(a))
    call log_values(j, 'locations', real([maxloc(a), minloc(a), maxloc(a, a < 0, back=.true.), &
                    minloc(a, a > 99), findloc(a, 1.5d0), findloc(a, 1.5, back=one == 1), &
                    findloc(a, 7), int(minloc(a, kind=1))], 8))
    call log_values(j, 'logicals', real([count(a > 0), &
                    merge(1, 0, [any(a > 3), any(a > 4), all(a > -3), all(a > 0), &
                    parity(a > 0)])], 8))
  end subroutine

  subroutine by_dimension(j, a, dim)
    !$omp declare target
    type(result_log), intent(inout) :: j
    real(8), intent(in) :: a(:, :, :)
    integer, intent(in) :: dim
    complex(8), allocatable :: z(:, :)
    call log_values(j, 'sum', sum(a, dim, a < 3))
    call log_values(j, 'product', real(product(real(a), dim), 8))
    call log_values(j, 'integer sum', real(sum(int(a, 2), dim), 8))
    z = product(cmplx(a, 1, 8), dim) + sum(cmplx(1, a, 4), dim)
    call log_values(j, 'complex', [z%re, z%im])
    call log_values(j, 'maxval', maxval(a, dim))
    call log_values(j, 'minval', real(minval(int(a), dim, a > 2), 8))
    call log_values(j, '~norm2', norm2(a, dim))
    call log_values(j, 'maxloc', real(maxloc(a, dim, back=.true.), 8))
    call log_values(j, 'minloc', real(minloc(a, dim, a > 2, kind=8), 8))
    call log_values(j, 'findloc', real(findloc(a > 1, .true., dim), 8))
    call log_values(j, 'count', real(count(a > 0, dim, kind=2), 8))
    call log_values(j, 'any, all, parity', real(merge(1, 0, &
                    [any(a > 3, dim), all(a > -2, dim), parity(a > 0, dim)]), 8))
    call log_values(j, 'bits', real([iall(int(a), dim), iany(int(a), dim), iparity(int(a), dim)], &
                    8))
  end subroutine

  subroutine kinds(j, v)
    !$omp declare target
    type(result_log), intent(inout) :: j
    real(8), intent(in) :: v(:)
    integer(1) :: i1(6)
    integer(8) :: i8(6)
    complex(4) :: z4(6), s
    complex(8) :: p
    i1 = int(2 * v, 1)
    i8 = 2_8**60 + i1
    z4 = cmplx(v, i1)
    call log_values(j, 'one byte', real([sum(i1), product(i1(1:2)), maxval(i1), minval(i1), &
                    iall(i1), iany(i1), iparity(i1)], 8))
    call log_values(j, 'eight bytes', real([sum(i8) - 6 * 2_8**60, maxval(i8) - 2_8**60, &
                    int([minloc(i8, 1), findloc(i8, i8(4), 1)], 8)], 8))
    call log_values(j, 'real(4)', real([sum(real(v)), product(real(v)), maxval(real(v)), &
                    minval(real(v))], 8))
    call log_values(j, '~~norm2', real(norm2(real(v)), 8))
    s = sum(z4, v > 0)
    p = product(cmplx(z4, kind=8))
    call log_values(j, 'complex', [real(8) :: s%re, s%im, p%re, p%im, findloc(z4, z4(3))])
  end subroutine

  subroutine edges(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    real(8) :: zero, nan, v(4), none(0, 2)
    zero = one - 1
    nan = zero / zero
    v = [nan, 2d0, nan, -1d0]
    call log_values(j, 'with NaNs', [real(8) :: maxval(v), minval(v), maxloc(v), minloc(v), &
                    findloc(v, nan)])
    call log_values(j, 'only NaNs', [real(8) :: maxval(v(::2)), minloc(v(::2))])
    call log_values(j, 'no elements', [real(8) :: sum(none), product(none), maxval(none), &
                    minval(none, 1), maxval(int(none)), minval(int(none, 1)), maxloc(none), &
                    norm2(none), count(none > 0)])
    call log_values(j, 'infinite sum', sum([1d0, 1 / zero, 2d0]))
    v = [3, 4, 0, 12] * one
    call log_values(j, '~norm2 at the limits', [norm2(v * 1d200), norm2(v * 1d-200)])
  end subroutine
end module

include 'support/differential.f90'
