! A kernel sees each descriptor's current bounds and data, although most launches copy neither.
module descriptors
  use omp_lib
  use iso_c_binding
  implicit none
  type flat_type
    integer :: values(2), tag
  end type
  type partial_type
    integer :: mapped, unmapped
  end type
  !$omp declare mapper(partial_type :: item) map(item%mapped)
  type field_type
    integer, allocatable :: values(:)
  end type
  integer, pointer :: global_view(:)
  !$omp declare target(global_view)
contains
  subroutine check(name, actual, expected)
    character(*), intent(in) :: name
    integer, intent(in) :: actual, expected
    if (actual == expected) return
    print *, name, ' is ', actual, ', expected ', expected
    error stop
  end subroutine

  integer function add_view(view) result(total)
    integer, pointer :: view(:)
    integer :: i
    total = 0
    !$omp target map(tofrom: total)
    do i = lbound(view, 1), ubound(view, 1)
      total = total + i*view(i)
    end do
    !$omp end target
  end function

  integer function read_last(array, extra) result(last)
    integer :: array(0:, :)
    integer, optional :: extra(:)
    logical :: has_extra
    has_extra = present(extra)
    !$omp target map(from: last)
    last = array(ubound(array, 1), size(array, 2))
    if (has_extra) last = last + extra(1)
    !$omp end target
  end function

  subroutine check_pointers()
    integer, target :: first(3), second(3)
    integer, pointer :: view(:)
    integer :: round, last
    first = 1
    second = 10
    view => first
    global_view => first
    !$omp target data map(to: first, second, view)
    first = -1
    do round = 1, 3
      view => first
      call check('a view', add_view(view), 6)
      call check('the same view', add_view(view), 6)
      view(2:) => second
      call check('a remapped view', add_view(view), 90)
    end do
    do round = 1, 6
      if (round == 4) global_view(5:) => second
      !$omp target map(from: last)
      last = ubound(global_view, 1)*global_view(ubound(global_view, 1))
      !$omp end target
      call check('a global view', last, merge(3, 70, round < 4))
    end do
    !$omp end target data
  end subroutine

  subroutine check_assumed_shape()
    integer :: array(3, 2)
    array = reshape([1, 2, 3, 4, 5, 6], [3, 2])
    call check('a temporary array', read_last(array), 6)
    call check('an optional array', read_last(array, [10]), 16)
    !$omp target data map(to: array)
    array = -1
    call check('a present array', read_last(array), 6)
    call check('a section', read_last(array(:, :1)), 3)
    !$omp end target data
  end subroutine

  subroutine check_derived_types()
    type(flat_type), allocatable, target :: flat(:)
    type(partial_type), target :: partial(2)
    type(field_type) :: field
    integer :: last
    allocate (flat(3), source=flat_type([1, 2], 3))
    partial = partial_type(1, 2)
    field%values = [1, 2, 3]
    !$omp target map(tofrom: flat, partial) map(from: last)
    flat(3)%values(2) = flat(2)%tag
    partial(2) = partial_type(partial(1)%mapped + 10, 20)
    last = field%values(3)
    !$omp end target
    call check('a flat type', flat(3)%values(2), 3)
    call check('a mapped component', partial(2)%mapped, 11)
    call check('an unmapped component', partial(2)%unmapped, 2)
    call check('an allocatable component', last, 3)
    call check('presence', omp_target_is_present(c_loc(partial), omp_get_default_device()), 0)
  end subroutine
end module

program test_descriptors
  use descriptors
  call check_pointers()
  call check_assumed_shape()
  call check_derived_types()
end program
