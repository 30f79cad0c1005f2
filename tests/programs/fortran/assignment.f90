! Assignment, allocation, pointers and the temporaries that flang leaves to its runtime.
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
    call sections(j, one)
    call allocatables(j, one)
    call pointers(j, one)
    call temporaries(j, one)
    call strings(j, one)
  end subroutine

  subroutine sections(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    real(8) :: v(-2:9), m(0:3, 2:5), cube(3, 2, 3)
    integer(1) :: bytes(9)
    complex(4) :: z(5)
    integer :: i
    v = [(i * one, i = 1, 12)]
    v(0:9) = v(-2 * one:7)
    call log_values(j, 'overlap, forwards', v)
    v(-2:6) = v(one:9)
    call log_values(j, 'overlap, backwards', v)
    v = v(9:-2:-one)
    call log_values(j, 'reversed in place', v)
    v(-2:8:2) = v(one:6)
    call log_values(j, 'unequal strides', v)
    v(3:2 * one) = 99
    v(::3) = v(one)
    call log_values(j, 'own element, and none', v)
    m = reshape([(i * one, i = 1, 16)], [4, 4])
    m(one, :) = m(:, 3)
    m(1:3, 3:5) = m(0:2 * one, 4:2:-1)
    call log_values(j, 'matrix sections', m)
    cube = -one
    cube(1:3:2, 2, :) = m(2:3, 3:5)
    call log_values(j, 'rank 3', cube)
    bytes = [(int(i * one, 1), i = 1, 9)]
    bytes(2:8) = bytes(one:7)
    call log_values(j, 'bytes', real(bytes, 8))
    z = [(cmplx(i, -i * one), i = 1, 5)]
    z(2:5) = z(one:4)
    z%im = z(5:1:-1)%re
    call log_values(j, 'complex parts', real([z%re, z%im], 8))
    call twice(m(::2, ::3), 4)
    call log_values(j, 'copy in and out', m)
    call inquire_any_rank(j, m(3:0:-2, :))
  end subroutine

  subroutine twice(x, n)
    !$omp declare target
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n)
    x = 2 * x
  end subroutine

  subroutine inquire_any_rank(j, x)
    !$omp declare target
    type(result_log), intent(inout) :: j
    real(8), intent(in) :: x(..)
    call log_values(j, 'assumed rank', real([shape(x), lbound(x), ubound(x), lbound(x, 2), &
                    merge(1, 0, is_contiguous(x))], 8))
  end subroutine

  subroutine allocatables(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    real(8), allocatable :: a(:), b(:), m(:, :), n(:, :)
    integer :: i, status
    character(40) :: message
    allocate (a(-1:4 * one), source=2.5d0)
    a(0) = 7
    b = a
    call log_values(j, 'allocated by assignment', [b, real(lbound(b), 8)])
    b = b(0:2)
    call log_values(j, 'shrunk to its own part', [b, real(lbound(b), 8)])
    do i = 1, 3
      b = [b, real(i, 8)]
    end do
    call log_values(j, 'grown', b)
    a = b
    call log_values(j, 'same shape keeps bounds', [a, real(lbound(a), 8)])
    b = a(2:one)
    call log_values(j, 'emptied', b)
    allocate (m(2:3, 0:2 * one))
    m = reshape(a, shape(m))
    allocate (n, source=m)
    call log_values(j, 'source', [n, real(lbound(n), 8)])
    deallocate (n)
    allocate (n, mold=m)
    call log_values(j, 'mold', real([lbound(n), ubound(n)], 8))
    message = ''
    allocate (n(9, 9), stat=status, errmsg=message)
    call log_values(j, 'allocated twice', real([status, shape(n), min(1, len_trim(message))], 8))
    call move_alloc(m, n)
    call log_values(j, 'moved', [n, real(merge(1, 0, allocated(m)), 8)])
    deallocate (m, stat=status)
    call log_values(j, 'deallocated twice', real(status, 8))
  end subroutine

  subroutine pointers(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    real(8), target :: v(12)
    real(8), pointer :: p(:), q(:), m(:, :)
    integer :: i
    v = [(i * one, i = 1, 12)]
    p => v(2::2 * one)
    q => null()
    call log_values(j, 'associated', real(merge(1, 0, &
                    [associated(p, v), associated(p, v(2::2)), associated(p, v(2:7)), &
                    associated(q, p), associated(p, q)]), 8))
    m(0:1, one:3) => p
    call log_values(j, 'remapped', m)
    allocate (q(3:5 * one), source=v(7:9))
    p => q
    q = p(5:3:-1)
    call log_values(j, 'allocated pointer', [q, real(lbound(q), 8)])
    deallocate (p)
    allocate (p(2 * one))
    call log_values(j, 'allocated again', real(size(p), 8))
    deallocate (p)
  end subroutine

  subroutine temporaries(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    real(8) :: m(4, 4)
    integer :: i, order(4)
    m = reshape([(i * one, i = 1, 16)], [4, 4])
    call log_values(j, 'growing constructor', [(m(1:i, i), real(i, 8), i = 1, 4 * one)])
    forall (i = 1:4) m(1:i, i) = m(i, 1:i)
    call log_values(j, 'ragged forall', m)
    order = [3, 1, 4, 2] * one
    forall (i = 1:4) order(order(i)) = i
    m(order, 1) = m(:, 1)
    where (m > 6) m = -m(4:1:-1, :)
    call log_values(j, 'vector subscript, where', m)
    call log_values(j, 'transfer', real([transfer(m(1, 1:2), 0, 3 * one), &
                    transfer(order(::2), [0_1]) + 0], 8))
  end subroutine

  subroutine strings(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    character(:), allocatable :: s, list(:)
    character(5), allocatable :: fixed(:)
    character(8) :: words(3), w
    character(3, kind=4) :: wide(2)
    w = '  ab c'
    w(8:8) = achar(31 + one)
    s = trim(w)
    s = s // repeat('xy', 2 * one) // s(3:4)
    call log_string(j, 'trim and repeat', s)
    call log_string(j, 'adjusted', adjustl(w) // adjustr(w))
    words = [character(8) :: 'pear', s, 'fig']
    fixed = words
    list = fixed(3:one:-1)
    words = list
    call log_string(j, 'truncated and padded', words(1) // words(2) // words(3) // list(2))
    deallocate (s)
    allocate (character(3 * one) :: s)
    s(:) = w(3:)
    call log_string(j, 'allocated length', s)
    wide = char(1000 * one, 4)
    wide(2)(2:2) = char(7, 4)
    call log_values(j, 'comparisons', real(merge(1, 0, &
                    [s == 'ab', s < 'ab!', s > 'aa~', words(1) == 'fig', lge(w, s), &
                    wide(1) > wide(2), words(1) < char(199 + one)]), 8))
    call log_values(j, 'searches', real([index(w, 'b c'), index(w, ' ', back=one == 1), &
                    index(s, w), index(w, s(1:0)), scan(w, s), scan(w, 'cb', .true.), &
                    verify(w, ' a'), verify(s, w), index(words, 'r'), len_trim(words), &
                    scan(wide(2), char(7, 4))], 8))
    call log_string(j, 'extremes', maxval(words) // minval(words) // max(w, s))
    call log_values(j, 'string locations', real([maxloc(words), minloc(words), &
                    findloc(words, 'pear')], 8))
  end subroutine
end module

include 'support/differential.f90'
