! Intrinsics that rearrange or multiply arrays, on sections with strides and odd lower bounds.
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
    real(8) :: whole(0:5, -1:2, 3)
    integer :: i
    whole = reshape([(mod(7 * i, 23) - 9 * one, i = 1, 72)], shape(whole))
    call rearrange(j, whole(5:0:-2, :, 1:3:2), whole(1:2, 0:2, 2), whole(:, 1, 3), one)
    call multiply(j, whole(5:0:-2, :, 1), whole(1:4, 0:1, 2), whole(0, :, 3), one)
  end subroutine

  subroutine rearrange(j, cube, m, v, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    real(8), intent(in) :: cube(:, :, :), m(:, :), v(:)
    integer, intent(in) :: one
    character(2) :: words(3)
    complex(8) :: z(2, 3)
    integer :: dim
    call log_values(j, 'reshape', reshape(cube, [4, 5 * one]))
    call log_values(j, 'reshape, pad and order', reshape(m, [2, 3, 2 * one], v(1:4), [3, one, 2]))
    call log_values(j, 'reshape to nothing', reshape(m, [one - 1, 3]))
    call log_values(j, 'transpose', transpose(m))
    do dim = one, 3
      call log_values(j, 'cshift', cshift(cube, -4 * one, dim))
      call log_values(j, 'eoshift', eoshift(cube, one, dim=dim))
      call log_values(j, 'spread', spread(m, dim, 2))
    end do
    call log_values(j, 'spread a scalar', spread(v(1), 1, 3 * one))
    call log_values(j, 'cshift a vector', cshift(v, 8_8 * one))
    call log_values(j, 'cshift by lines', cshift(m, int([1, -2] * one, 1), 2))
    call log_values(j, 'eoshift a vector', eoshift(v, -2 * one, 0.5d0))
    call log_values(j, 'eoshift by lines', eoshift(m, [1, -1, 5] * one, v(1:5:2)))
    call log_values(j, 'pack', pack(cube, cube > 0))
    call log_values(j, 'pack, vector', pack(m, logical(m < 0, 1), v))
    call log_values(j, 'pack, scalar mask', pack(m, one == 1))
    call log_values(j, 'unpack', unpack(v, m > 0, m * 100))
    call log_values(j, 'unpack, scalar field', unpack(v, m < 0, 0.25d0))
    words = ['ab', 'cd', 'ef']
    words = eoshift(cshift(words, one), one)
    call log_string(j, 'shifted strings', words(1) // words(2) // words(3))
    z = cmplx(m, -2 * m, 8)
    call log_values(j, 'complex elements', aimag(eoshift(transpose(z), one)))
    call log_values(j, 'two-byte elements', real(cshift(int(m, 2), one, 2), 8))
  end subroutine

  ! The elements are small integers, so every product is exact.
  subroutine multiply(j, a, b, v, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    real(8), intent(in) :: a(:, :), b(:, :), v(:)
    integer, intent(in) :: one
    complex(4) :: z(4), d4
    complex(8) :: w(3), d8
    z = cmplx(v, b(:, 1))
    call log_values(j, 'matmul', matmul(a, b))
    call log_values(j, 'matrix by vector', matmul(a, v))
    call log_values(j, 'vector by matrix', matmul(v, b))
    call log_values(j, 'transposed', matmul(transpose(b), b))
    call log_values(j, 'no inner extent', matmul(a(:, 2:one), b(2:one, :)))
    call log_values(j, 'integers of two kinds', real(matmul(int(a, 1), int(b, 8)), 8))
    call log_values(j, 'integer by real', real(matmul(int(a, 8), real(b, 4)), 8))
    call log_values(j, 'logical', real(merge(1, 0, matmul(a > 8, logical(b > 5, 1))), 8))
    w = matmul(a, z)
    call log_values(j, 'real by complex', [w%re, w%im])
    d4 = dot_product(z, z(4:1:-1))
    d8 = dot_product(w, a(:, 1))
    call log_values(j, 'complex dot products', [real(d4%re, 8), real(d4%im, 8), d8%re, d8%im])
    call log_values(j, 'dot products', [real(8) :: dot_product(v, b(:, 2)), &
                    dot_product(real(v), int(v)), dot_product(int(v, 2), int(a(1, :), 2)), &
                    merge(1, 0, dot_product(v > 0, v < 0)), merge(1, 0, dot_product(v > 0, v > 1))])
  end subroutine
end module

include 'support/differential.f90'
