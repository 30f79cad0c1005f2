! The plain loops of typical Fortran applications.
include 'bench.inc'

program apps
  use bench
  implicit none
  character(32) :: name
  integer :: n
  call read_arguments(name, n)
  select case (name)
  case ('triad'); call triad(n)
  case ('stencil'); call stencil(n)
  case default; error stop 'no such benchmark'
  end select
end program

subroutine triad(n)
  use bench
  implicit none
  integer, intent(in) :: n
  real(real64), allocatable :: a(:), b(:), c(:)
  integer :: i
  allocate (a(n), b(n), c(n))
  call fill(b, n, 1)
  call fill(c, n, 2)
  !$omp target data map(to: b, c) map(from: a)
  do while (should_repeat())
    !$omp target teams distribute parallel do
    do i = 1, n
      a(i) = b(i) + 0.4d0 * c(i)
    end do
  end do
  !$omp end target data
  call check(a, b + 0.4d0 * c)
end subroutine

! A five-point stencil on about n cells.
subroutine stencil(n)
  use bench
  implicit none
  integer, intent(in) :: n
  integer, parameter :: w = 512
  real(real64), allocatable :: u(:, :), v(:, :)
  integer :: h, i, j
  h = n / w
  allocate (u(0:w + 1, 0:h + 1), v(w, h))
  call fill(u, size(u), 1)
  !$omp target data map(to: u) map(from: v)
  do while (should_repeat())
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, h
      do i = 1, w
        v(i, j) = 0.2d0 * (u(i, j) + u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
      end do
    end do
  end do
  !$omp end target data
  call check(v, 0.2d0 * (u(1:w, 1:h) + u(:w - 1, 1:h) + u(2:, 1:h) + u(1:w, :h - 1) + u(1:w, 2:)))
end subroutine
