! Variables that share storage or are parts of others: common blocks, components and dummy arguments.
! needs-passes: flang alone miscompiles or rejects it
include 'support/check.f90'

module storage_checks
  use checks
  implicit none
  type settings
    real(8) :: step, weights(3), limits(2)
  end type
  type node
    real(8), pointer :: values(:)
    integer, allocatable :: cells(:)
    integer :: length
  end type
  type mesh
    type(node), allocatable :: nodes(:)
  end type
  type(settings) :: options
  real(8) :: scale, offsets(3)
  common /declared/ scale, offsets
  !$omp declare target(/declared/)
contains
  subroutine check_global_parts
    real(8) :: factor, table(3), tail(2), results(4)
    integer :: i
    common /plain/ factor, table, tail
    factor = 2; table = [1, 3, 5]; tail = [7, 9]
    !$omp target teams distribute parallel do
    do i = 1, 4
      results(i) = factor * table(2) + tail(2)
    end do
    call check('a common block that is mapped implicitly', all(results == 15))
    !$omp target map(tofrom: /plain/)
    factor = table(3) + tail(1)
    !$omp end target
    call check('a common block in a map clause', factor == 12)

    scale = 2; offsets = [1, 3, 5]
    !$omp target update to(scale, offsets)
    scale = 0; offsets = 0
    !$omp target map(from: results)
    results = scale * offsets(2)
    !$omp end target
    call check('a common block that is declare target', all(results == 6))

    options = settings(2, [1, 3, 5], [7, 9])
    associate (step => options%step, weights => options%weights, limits => options%limits)
      !$omp target map(from: results)
      results = step * weights(2) + limits(2)
      !$omp end target
    end associate
    call check('names for the components of a module variable', all(results == 15))
  end subroutine

  subroutine check_components
    type(mesh) :: grid
    type(node), allocatable :: list(:)
    integer :: i, j
    allocate (list(3))
    do i = 1, 3
      list(i)%length = 2 * i
      allocate (list(i)%values(2 * i), source=1d0)
    end do
    !$omp target enter data map(to: list)
    do i = 1, 3
      !$omp target enter data map(to: list(i)%values)
    end do
    !$omp target teams distribute parallel do private(j)
    do i = 1, 3
      do j = 1, list(i)%length
        list(i)%values(j) = j
      end do
      list(i)%length = 0
    end do
    !$omp target update from(list(2)%values)
    call check('an update copies the named component', sum(list(2)%values) == 10)
    call check('an update copies no other component', list(2)%length == 4)
    do i = 1, 3
      !$omp target exit data map(from: list(i)%values)
    end do
    !$omp target exit data map(delete: list)
    call check('the targets of pointer components', sum(list(3)%values) == 21)

    allocate (grid%nodes(2))
    allocate (grid%nodes(2)%cells(4), source=1)
    associate (cells => grid%nodes(2)%cells)
      !$omp target data map(to: cells)
      !$omp target
      cells = 5
      !$omp end target
      !$omp target update from(grid%nodes(2)%cells)
      !$omp end target data
    end associate
    call check('a component of an allocatable component', all(grid%nodes(2)%cells == 5))
  end subroutine

  subroutine check_unlisted_components
    type(settings) :: local
    type(node) :: item
    integer :: i
    local = settings(2, [1, 3, 5], [7, 9])
    allocate (item%cells(4), source=1)
    item%length = 3
    !$omp target map(tofrom: item%cells, local%weights)
    item%cells(2) = item%length
    local%weights(1) = local%step
    local%limits(2) = 4
    !$omp end target
    call check('reads of components that no clause names', item%cells(2) == 3 .and. local%weights(1) == 2)
    call check('an assignment to such a component', all(local%limits == [7, 4]))
    !$omp target teams distribute parallel do map(tofrom: item%cells)
    do i = 1, item%length
      item%cells(i) = 8
    end do
    call check('such a component in the bounds of a loop', all(item%cells == [8, 8, 8, 1]))
  end subroutine

  subroutine check_exchanged_arrays
    integer, allocatable :: old(:), new(:), spare(:)
    allocate (old(4), new(4), source=1)
    !$omp target enter data map(to: old, new)
    !$omp target
    new(:) = old + 1
    !$omp end target
    call move_alloc(old, spare)
    call move_alloc(new, old)
    call move_alloc(spare, new)
    !$omp target exit data map(from: old, new)
    call check('arrays that the host has exchanged', all(old == 2) .and. all(new == 1))
    !$omp target data map(old, new)
    call move_alloc(old, spare)
    call move_alloc(new, old)
    call move_alloc(spare, new)
    !$omp end target data
    call check('an exchange in a data region', all(old == 1) .and. all(new == 2))
  end subroutine

  subroutine accumulate(source, total)
    !$omp declare target
    real(8) :: source, total
    total = total + source
  end subroutine

  subroutine check_exchanged_arguments(a, b, indices)
    real(8) :: a(8), b(8)
    integer :: indices(8), i
    !$omp target teams distribute parallel do
    do i = 1, 8
      call accumulate(a(i), b(i))
      call accumulate(b(indices(i)), a(indices(i)))
      call accumulate(a(i), b(i))
    end do
    call check('calls that exchange their arguments', all(a == 4) .and. all(b == 7))
  end subroutine

  subroutine check_reduction_beside_loop
    integer :: total, values(40), i
    total = 1
    !$omp target teams reduction(+: total) num_teams(5)
    !$omp distribute
    do i = 1, 40
      values(i) = i
    end do
    !$omp distribute
    do i = 1, 40
      total = total + i
    end do
    !$omp end target teams
    call check('a reduction in one of two distribute loops', total == 821 .and. values(40) == 40)
  end subroutine

  subroutine check_array_reductions
    integer :: counts(3), i
    counts = 1
    !$omp target parallel do simd reduction(+: counts)
    do i = 1, 300
      counts(mod(i, 3) + 1) = counts(mod(i, 3) + 1) + 1
    end do
    call check('an array reduction on do simd', all(counts == 101))
    !$omp target teams loop reduction(+: counts)
    do i = 1, 300
      counts(mod(i, 3) + 1) = counts(mod(i, 3) + 1) + 1
    end do
    call check('an array reduction on teams loop', all(counts == 201))
  end subroutine
end module

program storage
  use storage_checks
  implicit none
  real(8) :: a(8) = 1, b(8) = 2
  integer :: i
  call check_global_parts
  call check_components
  call check_unlisted_components
  call check_exchanged_arrays
  call check_exchanged_arguments(a, b, [(i, i = 1, 8)])
  call check_reduction_beside_loop
  call check_array_reductions
end program
