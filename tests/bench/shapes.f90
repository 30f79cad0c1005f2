! Loops as Fortran applications write them. The problems and their extents are those of shapes.h.
include 'bench.inc'

module physics
  use bench, only: real64
  implicit none

contains
  subroutine scale_row(width, row, factor, shift, scaled)
    !$omp declare target
    integer, intent(in) :: width
    real(real64), intent(in) :: row(width), factor, shift(width)
    real(real64), intent(out) :: scaled(width)
    integer :: j
    !$omp parallel do
    do j = 1, width
      scaled(j) = row(j) * factor + shift(j)
    end do
  end subroutine

  ! Each level of a column passes half of its flux on.
  subroutine integrate_column(column, width, level_count, source, fluxes)
    !$omp declare target
    integer, intent(in) :: column, width, level_count
    real(real64), intent(in) :: source(width, level_count)
    real(real64), intent(inout) :: fluxes(width, level_count)
    real(real64) :: flux
    integer :: level
    flux = 0
    do level = 1, level_count
      flux = source(column, level) + 0.5d0 * flux
      fluxes(column, level) = flux
    end do
  end subroutine
end module

program shapes
  use bench
  implicit none
  character(32) :: name
  integer :: n
  call read_arguments(name, n)
  select case (name)
  case ('routine'); call routine(256, n / 256)
  case ('column_loop'); call column_loop(128, 16, n / (128 * 16))
  case ('atomic_sum'); call atomic_sum(n)
  case ('stencil3d'); call stencil3d(60, 40, n / (60 * 40))
  case default; error stop 'no such benchmark'
  end select
end program

! The threads' loop is in a routine that each team calls.
subroutine routine(width, row_count)
  use bench
  use physics
  implicit none
  integer, intent(in) :: width, row_count
  real(real64), allocatable :: a(:, :), scaled(:, :), factors(:), shift(:)
  integer :: row
  allocate (a(width, row_count), scaled(width, row_count), factors(row_count), shift(width))
  call fill(a, size(a), 1)
  call fill(factors, row_count, 2)
  call fill(shift, width, 3)
  !$omp target data map(to: a, factors, shift) map(from: scaled)
  do while (should_repeat())
    !$omp target teams distribute
    do row = 1, row_count
      call scale_row(width, a(1, row), factors(row), shift, scaled(1, row))
    end do
  end do
  !$omp end target data
  do row = 1, row_count
    call check(scaled(:, row), a(:, row) * factors(row) + shift)
  end do
end subroutine

! A weather model's physics: teams for blocks of columns, and threads for a block's columns.
subroutine column_loop(width, level_count, block_count)
  use bench
  use physics
  implicit none
  integer, intent(in) :: width, level_count, block_count
  real(real64), allocatable :: source(:, :, :), fluxes(:, :, :)
  integer :: b, column
  allocate (source(width, level_count, block_count), fluxes(width, level_count, block_count))
  call fill(source, size(source), 1)
  !$omp target data map(to: source) map(from: fluxes)
  do while (should_repeat())
    !$omp target teams loop bind(teams)
    do b = 1, block_count
      !$omp loop bind(parallel)
      do column = 1, width
        call integrate_column(column, width, level_count, source(1, 1, b), fluxes(1, 1, b))
      end do
    end do
  end do
  !$omp end target data
  call check(fluxes(:, 1, :), source(:, 1, :))
  call check(fluxes(:, 2:, :), source(:, 2:, :) + 0.5d0 * fluxes(:, :level_count - 1, :))
end subroutine

subroutine atomic_sum(n)
  use bench
  implicit none
  integer, intent(in) :: n
  real(real64), allocatable :: a(:)
  real(real64) :: total
  integer :: i
  allocate (a(n))
  call fill(a, n, 1)
  !$omp target data map(to: a)
  do while (should_repeat())
    total = 0
    !$omp target teams distribute parallel do map(tofrom: total)
    do i = 1, n
      !$omp atomic update
      total = total + a(i)
    end do
  end do
  !$omp end target data
  call check(total, sum(a))
end subroutine

subroutine stencil3d(nx, ny, nz)
  use bench
  implicit none
  integer, intent(in) :: nx, ny, nz
  real(real64), allocatable :: u(:, :, :), v(:, :, :)
  integer :: i, j, k
  allocate (u(0:nx + 1, 0:ny + 1, 0:nz + 1), v(nx, ny, nz))
  call fill(u, size(u), 1)
  !$omp target data map(to: u) map(from: v)
  do while (should_repeat())
    !$omp target teams distribute parallel do simd collapse(3)
    do k = 1, nz
      do j = 1, ny
        do i = 1, nx
          v(i, j, k) = 0.4d0 * u(i, j, k) + 0.1d0 * (u(i - 1, j, k) + u(i + 1, j, k) &
            + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1))
        end do
      end do
    end do
  end do
  !$omp end target data
  call check(v, 0.4d0 * u(1:nx, 1:ny, 1:nz) + 0.1d0 * (u(:nx - 1, 1:ny, 1:nz) + u(2:, 1:ny, 1:nz) &
    + u(1:nx, :ny - 1, 1:nz) + u(1:nx, 2:, 1:nz) + u(1:nx, 1:ny, :nz - 1) + u(1:nx, 1:ny, 2:)))
end subroutine
