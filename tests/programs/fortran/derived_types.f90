! Default initialisation, deep copies and clean-up of derived types, polymorphic ones included.
! llvm-fails: it has no Fortran library
! levels: 0
include 'support/result_log.f90'

module cases
  use result_logs
  implicit none

  type :: point
    real(8) :: x = 1.5d0
    integer(2) :: tags(3) = [4_2, 5_2, 6_2]
  end type

  type :: path
    integer :: id = 7
    real(8), allocatable :: weights(:)
    character(:), allocatable :: name
    type(point), allocatable :: points(:)
    real(8), pointer :: shared(:) => null()
    logical :: closed = .true.
  end type

  type, extends(path) :: route
    type(path) :: legs(2)
    integer :: stops = 3
  end type

  type :: chain
    integer :: link
    type(chain), allocatable :: next
  end type

contains
  subroutine run(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    call copies(j, one)
    call arrays(j, one)
    call polymorphic(j, one)
    call recursive_type(j, one)
  end subroutine

  subroutine fill(p, n)
    !$omp declare target
    type(path), intent(out) :: p
    integer, intent(in) :: n
    integer :: i
    p%id = n
    allocate (p%weights(0:n), p%points(n))
    p%weights = [(10 * n + i, i = 0, n)]
    p%name = repeat('p', n)
    p%points(n)%x = -n
  end subroutine

  subroutine log_path(j, name, p)
    !$omp declare target
    type(result_log), intent(inout) :: j
    character(*), intent(in) :: name
    type(path), intent(in) :: p
    call log_values(j, name, real([p%id, merge(1, 0, &
                    [p%closed, associated(p%shared), allocated(p%weights), allocated(p%name), &
                    allocated(p%points)])], 8))
    if (allocated(p%weights)) call log_values(j, name, [p%weights, real(lbound(p%weights), 8)])
    if (allocated(p%name)) call log_string(j, name, p%name)
    if (allocated(p%points)) call log_values(j, name, [p%points%x, real(p%points(1)%tags, 8)])
  end subroutine

  subroutine copies(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    type(path) :: a, b, empty
    type(route) :: r, s
    call log_path(j, 'default', a)
    call fill(a, 2 * one)
    b = a
    a%weights = 0
    call log_path(j, 'independent copy', b)
    call fill(a, 3 * one)
    b = a
    b = b
    call log_path(j, 'resized, and itself', b)
    r%path = a
    r%legs(2) = b
    b = empty
    call log_path(j, 'emptied', b)
    s = r
    r%legs(2)%points%x = 0
    call log_path(j, 'parent', s%path)
    call log_path(j, 'nested default', s%legs(1))
    call log_path(j, 'nested copy', s%legs(2))
  end subroutine

  subroutine arrays(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    type(path), allocatable :: paths(:), more(:)
    type(route), allocatable :: routes(:)
    integer :: i
    allocate (paths(3 * one), routes(2))
    call log_path(j, 'allocated default', routes(2)%legs(2))
    do i = 1, 3
      call fill(paths(i), i)
    end do
    paths(2:3) = paths(one:2)
    call log_path(j, 'overlapping', paths(3))
    allocate (more, source=paths)
    paths = cshift(paths, -one)
    call log_path(j, 'shifted', paths(1))
    paths = paths(one:2)
    more = [more, paths]
    call log_path(j, 'appended', more(4))
    more = paths(2)
    deallocate (paths)
    call log_path(j, 'broadcast', more(5))
  end subroutine

  subroutine polymorphic(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    class(path), allocatable :: a, b
    class(*), allocatable :: anything
    allocate (route :: a)
    allocate (b)
    call log_values(j, 'types', real(merge(1, 0, [same_type_as(a, b), extends_type_of(a, b), &
                    extends_type_of(b, a)]), 8))
    select type (a)
    class is (route)
      call fill(a%legs(1), one)
    end select
    b = a
    deallocate (a)
    select type (b)
    type is (route)
      call log_path(j, 'dynamic type', b%legs(1))
    end select
    call move_alloc(b, a)
    call log_values(j, 'moved type', real(merge(1, 0, same_type_as(a, b)), 8))
    allocate (anything, source=2.5d0 * one)
    select type (anything)
    type is (real(8))
      call log_values(j, 'unlimited', anything)
    end select
  end subroutine

  subroutine recursive_type(j, one)
    !$omp declare target
    type(result_log), intent(inout) :: j
    integer, intent(in) :: one
    type(chain) :: list, longer
    integer :: i
    list%link = 0
    do i = one, 4
      longer%link = i
      longer%next = list
      list = longer
    end do
    longer = list%next
    call log_values(j, 'recursive type', real([list%link, longer%link, &
                    longer%next%next%next%link], 8))
  end subroutine
end module

include 'support/differential.f90'
