! Loop nests whose teams may become lane groups, and whose `simd` loops may run on threads.
! needs-passes: flang's regions otherwise run on one thread
! levels: 2
include '../fortran/support/check.f90'

module nests
  use checks
  implicit none
contains
  subroutine sum_row(columns, row, total)
    !$omp declare target
    integer, intent(in) :: columns, row(columns)
    integer, intent(out) :: total
    integer :: j
    total = 0
    !$omp parallel do reduction(+: total)
    do j = 1, columns
      total = total + row(j)
    end do
  end subroutine

  subroutine check_nests(rows, columns)
    integer, intent(in) :: rows, columns
    integer :: a(columns + 1, rows), expected(columns + 1, rows), sums(rows), counts(0:3)
    integer :: i, j, partial, total
    real(8) :: largest
    a = reshape([(mod(5 * i, 23), i = 1, size(a))], shape(a))

    !$omp target teams distribute private(partial, largest)
    do i = 1, rows
      partial = i
      largest = -1
      !$omp simd reduction(+: partial) reduction(max: largest)
      do j = 1, columns
        partial = partial + a(j, i)
        largest = max(largest, real(a(j, i), 8))
      end do
      sums(i) = partial + 1000 * int(largest)
    end do
    call check('row reductions', all(sums == [(i + sum(a(:columns, i)) + 1000 * maxval(a(:columns, i)), i = 1, rows)]))

    expected = a
    expected(:columns, :) = a(2:, :) + 1
    total = 5
    !$omp target teams distribute parallel do reduction(+: total) private(j)
    do i = 1, rows
      !$omp simd reduction(+: total)
      do j = 1, columns
        a(j, i) = a(j + 1, i) + 1
        total = total + a(j, i)
      end do
    end do
    call check('forward dependence', all(a == expected) .and. total == 5 + sum(a(:columns, :)))

    !$omp target teams distribute
    do i = 1, rows
      call sum_row(columns, a(:, i), sums(i))
    end do
    call check('region in a routine', all(sums == sum(a(:columns, :), 1)))

    !$omp target teams distribute private(counts)
    do i = 1, rows
      counts = 0
      !$omp simd reduction(+: counts)
      do j = 1, columns
        counts(mod(a(j, i), 4)) = counts(mod(a(j, i), 4)) + 1
      end do
      sums(i) = counts(1)
    end do
    call check('array reduction', all(sums == count(mod(a(:columns, :), 4) == 1, 1)))

    total = 1
    !$omp target teams distribute reduction(+: total)
    do i = 1, rows
      total = total + a(1, i)
    end do
    call check('teams reduction', total == 1 + sum(a(1, :)))

    ! flang reduces across the teams at the end of each `distribute`.
    total = 1
    !$omp target teams reduction(+: total) map(total)
    do j = 1, min(columns, 3)
      !$omp distribute
      do i = 1, rows
        total = total + a(j, i)
      end do
    end do
    !$omp end target teams
    call check('repeated reduction', total == 1 + sum(a(:min(columns, 3), :)))
  end subroutine
end module

program lane_groups
  use nests
  implicit none
  call check_nests(37, 3)
  call check_nests(21, 13)
  call check_nests(3, 301)
end program
