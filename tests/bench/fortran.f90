! Reductions and critical sections in Fortran.
include 'bench.inc'

program constructs
  use bench
  implicit none
  character(32) :: name
  integer :: n
  call read_arguments(name, n)
  select case (name)
  case ('dot'); call dot(n)
  case ('columns'); call columns(n)
  case ('critical'); call critical(n)
  case default; error stop 'no such benchmark'
  end select
end program

subroutine dot(n)
  use bench
  implicit none
  integer, intent(in) :: n
  real(real64), allocatable :: a(:), b(:)
  real(real64) :: total
  integer :: i
  allocate (a(n), b(n))
  call fill(a, n, 1)
  call fill(b, n, 2)
  !$omp target data map(to: a, b)
  do while (should_repeat())
    total = 0
    !$omp target teams distribute parallel do reduction(+: total) map(tofrom: total)
    do i = 1, n
      total = total + a(i) * b(i)
    end do
  end do
  !$omp end target data
  call check(total, dot_product(a, b))
end subroutine

! A team sums each of n columns.
subroutine columns(n)
  use bench
  implicit none
  integer, intent(in) :: n
  integer, parameter :: height = 512
  real(real64), allocatable :: a(:, :), sums(:)
  real(real64) :: total
  integer :: i, j
  allocate (a(height, n), sums(n))
  call fill(a, height * n, 1)
  !$omp target data map(to: a) map(from: sums)
  do while (should_repeat())
    !$omp target teams distribute private(total)
    do j = 1, n
      total = 0
      !$omp parallel do reduction(+: total)
      do i = 1, height
        total = total + a(i, j)
      end do
      sums(j) = total
    end do
  end do
  !$omp end target data
  call check(sums, sum(a, dim=1))
end subroutine

! Counts and adds the one value in 250 that passes a threshold.
subroutine critical(n)
  use bench
  implicit none
  integer, intent(in) :: n
  real(real64), parameter :: threshold = 1.496d0
  real(real64), allocatable :: a(:)
  real(real64) :: total
  integer :: i, found
  allocate (a(n))
  call fill(a, n, 1)
  !$omp target data map(to: a)
  do while (should_repeat())
    total = 0
    found = 0
    !$omp target teams distribute parallel do map(tofrom: total, found)
    do i = 1, n
      if (a(i) > threshold) then
        !$omp critical
        found = found + 1
        total = total + a(i)
        !$omp end critical
      end if
    end do
  end do
  !$omp end target data
  call check(real(found, real64), real(count(a > threshold), real64))
  call check(total, sum(a, mask=a > threshold))
end subroutine
