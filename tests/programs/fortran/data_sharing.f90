! Private copies of derived types, firstprivate on target, copyprivate, loop schedules, and other
! constructs that flang miscompiles or rejects.
! needs-passes: flang alone miscompiles or rejects it
include 'support/check.f90'

module privates
  use checks
  use omp_lib
  implicit none
  integer, parameter :: weights(-1:1) = [1, 2, 3]
  type counter
    integer :: count = 5
  end type
  type workspace
    integer :: before = 1
    real(8), allocatable :: buffer(:)
    integer :: after = 2
  end type
contains
  subroutine check_derived_types
    type(counter) :: tally
    type(workspace) :: work
    integer :: i, k, results(40)
    allocate (work%buffer(6), source=0d0)
    tally%count = -1
    !$omp target teams distribute parallel do private(tally, work, k) map(from: results)
    do i = 1, 40
      do k = 1, size(work%buffer)
        work%buffer(k) = k * i
      end do
      results(i) = int(sum(work%buffer)) + tally%count
    end do
    call check('default values and allocatable components', all(results == [(21 * i + 5, i = 1, 40)]))
    !$omp target
    work%after = work%before + size(work%buffer)
    !$omp end target
    call check('components beside an allocatable one', work%after == 7)
    !$omp target teams distribute parallel do map(from: results)
    do i = 1, 40
      k = 2 * i
      results(i) = k + k
    end do
    call check('a scalar temporary that is in no clause', all(results == [(4 * i, i = 1, 40)]))
  end subroutine

  subroutine check_firstprivate(n, assumed)
    integer :: n, assumed(:), fixed(3), explicit(n), scalar, results(8), i
    integer, allocatable :: dynamic(:)
    type(workspace) :: work
    complex(8) :: wide
    fixed = 0
    explicit = 2
    dynamic = [4, 4]
    work%buffer = [8d0]
    wide = (0, 16)
    scalar = 32
    call set_mapped(fixed, .true.)
    fixed = 1
    !$omp target firstprivate(fixed, explicit, dynamic, work, wide, scalar, assumed) private(i) map(from: results)
    i = fixed(3) + explicit(n) + dynamic(2) + int(work%buffer(1) + wide%im) + scalar + assumed(2)
    results = i
    fixed = -1
    explicit = -1
    dynamic(:) = -1
    work%buffer(1) = -1
    wide = -1
    scalar = -1
    assumed = -1
    !$omp end target
    call set_mapped(fixed, .false.)
    call check('firstprivate has the values of the host', all(results == 127))
    !$omp target teams distribute parallel do firstprivate(fixed, explicit, dynamic, work, wide, scalar, assumed)
    do i = 1, 8
      results(i) = fixed(3) + explicit(n) + dynamic(2) + int(work%buffer(1) + wide%im) + scalar + assumed(2)
    end do
    call check('firstprivate on a combined construct, and unchanged originals', all(results == 127))
    !$omp target parallel num_threads(8) firstprivate(fixed)
    fixed(1) = fixed(1) + omp_get_thread_num()
    results(omp_get_thread_num() + 1) = fixed(1)
    !$omp end target parallel
    call check('each thread has its own copy', all(results == [(i, i = 1, 8)]))
  end subroutine

  subroutine set_mapped(array, is_mapped)
    integer :: array(3)
    logical :: is_mapped
    !$omp target enter data map(to: array) if(is_mapped)
    !$omp target exit data map(delete: array) if(.not. is_mapped)
  end subroutine

  subroutine check_copyprivate
    integer :: scalar, array(3), results(0:39)
    type(counter) :: tally
    results = 0
    !$omp target parallel num_threads(40) private(scalar, array, tally)
    !$omp single
    scalar = 100
    array = [10, 20, 30]
    tally%count = 1
    !$omp end single copyprivate(scalar, array, tally)
    results(omp_get_thread_num()) = scalar + sum(array) + tally%count
    !$omp end target parallel
    call check('copyprivate', all(results == 161))
  end subroutine

  subroutine check_constructs
    integer :: i, k, factor, table(4, 6), results(3)
    character(3) :: text
    text = 'old'
    !$omp target map(from: results)
    text(1:2) = 'ne'
    !$omp loop bind(thread)
    do i = 1, 3
      results(i) = weights(i - 2)
    end do
    results(1) = results(1) + i
    !$omp end target
    call check('a character variable', text == 'ned')
    call check('a named constant, and the variable of a loop construct', all(results == [5, 2, 3]))
    !$omp target teams private(factor)
    factor = 2
    !$omp distribute
    do i = 1, 6
      !$omp loop bind(parallel)
      do k = 1, 4
        table(k, i) = factor * k + i
      end do
    end do
    !$omp end target teams
    call check('statements beside distribute', all(table == reshape([((2 * k + i, k = 1, 4), i = 1, 6)], [4, 6])))
    factor = 4
    !$omp target parallel num_threads(3) private(k) map(factor)
    !$omp sections reduction(+: factor)
    factor = 1
    results(1) = 10
    !$omp section
    factor = factor + 2
    k = 20
    !$omp task firstprivate(k) shared(results)
    results(2) = k
    !$omp end task
    !$omp end sections
    !$omp end target parallel
    call check('sections and a task', all(results == [10, 20, 3]) .and. factor == 7)
  end subroutine
end module

program data_sharing
  use privates
  implicit none
  integer, parameter :: n = 48
  integer :: i, chunk, teams(0:n - 1), threads(0:n - 1), source(4)
  integer(8) :: wide
  source = 64
  call check_derived_types
  call check_firstprivate(5, source(::2))
  call check_copyprivate
  call check_constructs

  chunk = 5
  !$omp target teams distribute num_teams(3) dist_schedule(static, chunk)
  do i = 0, n - 1
    teams(i) = omp_get_team_num()
  end do
  call check('dist_schedule with a chunk size', all(teams == [(mod(i / 5, 3), i = 0, n - 1)]))
  !$omp target teams distribute parallel do num_threads(4) if(chunk < 0)
  do i = 0, n - 1
    threads(i) = omp_get_num_threads()
  end do
  call check('a false if clause on a combined construct', all(threads == 1))
  !$omp target parallel do num_threads(4) schedule(static) order(concurrent)
  do i = 0, n - 1
    teams(i) = i
  end do
  call check('order(concurrent)', all(teams == [(i, i = 0, n - 1)]))
  !$omp target parallel do num_threads(4) schedule(static)
  do wide = 0, n - 1
    threads(wide) = omp_get_thread_num()
  end do
  call check('schedule(static)', all(threads == [(i / 12, i = 0, n - 1)]))
  !$omp target teams distribute parallel do num_teams(2) num_threads(4) dist_schedule(static) schedule(static, chunk - 3)
  do i = 0, n - 1
    teams(i) = omp_get_team_num()
    threads(i) = omp_get_thread_num()
  end do
  call check('both schedules', all(teams == [(i / 24, i = 0, n - 1)]) .and. all(threads == [(mod(i / 2, 4), i = 0, n - 1)]))
end program
