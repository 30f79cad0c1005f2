! Constructs that flang miscompiles for any runtime, and that the plugin legalizes.
! llvm-fails: it has no Fortran library
include 'support/check.f90'

program legalization
  use checks
  implicit none
  integer, parameter :: n = 200, teams = 3
  call array_reductions()
  call sequential_code(n)
  call critical_outside_a_loop()
  call complex_atomics()

contains
  subroutine array_reductions()
    integer :: i, bins(0:2, 2)
    integer, allocatable :: total
    integer(1) :: bytes(3)
    real(8) :: long(24)
    bins = 1
    total = 5
    bytes = 0
    !$omp target teams distribute parallel do reduction(+: bins, total, bytes) num_teams(teams)
    do i = 1, 3 * n
      bins(mod(i, 3), 2) = bins(mod(i, 3), 2) + 1
      total = total + 2
      if (mod(i, 50) == 0) bytes(3) = bytes(3) + 1_1
    end do
    call check('array reduction', all(bins(:, 1) == 1 .and. bins(:, 2) == n + 1))
    call check('reduction of an allocatable', total == 5 + 6 * n)
    call check('reduction of three bytes', all(bytes == [0, 0, 12]))

    long = 0
    !$omp target teams distribute parallel do reduction(max: long) num_teams(50) thread_limit(33)
    do i = 1, 2400
      long(mod(i, 24) + 1) = max(long(mod(i, 24) + 1), real(i, 8))
    end do
    call check('reduction of a long array', all(long == [2400, (2376 + i, i = 1, 23)]))
  end subroutine

  subroutine sequential_code(length)
    integer, intent(in) :: length
    integer :: i, k, rows(teams), scratch(n), part, last, total
    rows = 0
    !$omp target teams distribute private(part) map(rows)
    do k = 1, teams
      part = 0
      !$omp parallel do reduction(+: part)
      do i = 1, length
        part = part + k
      end do
      rows(k) = rows(k) + part
    end do
    call check('a sum for each row', all(rows == [n, 2 * n, 3 * n]))

    !$omp target teams distribute private(scratch) map(rows)
    do k = 1, teams
      !$omp parallel do
      do i = 1, length
        scratch(i) = i * k
      end do
      rows(k) = sum(scratch)
    end do
    call check('an array for each team', all(rows == [1, 2, 3] * (n * (n + 1) / 2)))

    total = 0
    !$omp target teams distribute reduction(+: total)
    do k = 1, teams
      !$omp parallel do reduction(+: total)
      do i = 1, length
        total = total + 1
      end do
    end do
    call check('reductions at two levels', total == teams * n)

    rows = 1
    !$omp target map(rows)
    !$omp parallel do lastprivate(last)
    do i = 1, length
      last = i
    end do
    rows(1) = rows(1) + last
    !$omp end target
    call check('a statement after the only region', rows(1) == n + 1)
  end subroutine

  subroutine critical_outside_a_loop()
    integer :: entered, threads
    entered = 0
    threads = 0
    !$omp target teams num_teams(2) thread_limit(96) map(entered, threads)
    !$omp parallel
    !$omp critical (outer)
    !$omp critical (inner)
    entered = entered + 1
    !$omp end critical (inner)
    !$omp end critical (outer)
    !$omp atomic
    threads = threads + 1
    !$omp end parallel
    !$omp end target teams
    call check('critical outside a loop', entered == threads .and. threads >= 2)
  end subroutine

  subroutine complex_atomics()
    integer :: i
    complex(4) :: single
    complex(8) :: double
    single = 0
    double = 0
    !$omp target teams distribute parallel do map(single, double)
    do i = 1, 70
      !$omp atomic
      single = single + (1, 2)
      !$omp atomic
      double = double + (3, 4)
    end do
    call check('complex atomics', single == (70, 140) .and. double == (210, 280))
  end subroutine
end program
