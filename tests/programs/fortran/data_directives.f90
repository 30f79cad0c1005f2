! The host's side of the data directives: sections, optional arguments, device addresses and dependences.
! needs-passes: flang alone miscompiles or rejects it
include 'support/check.f90'

module sections
  use checks
  implicit none
  type grid
    integer :: fixed(6, 5), stride
    integer, allocatable :: cells(:, :)
  end type
contains
  subroutine check_sections
    integer, allocatable, target :: a(:, :, :)
    integer, pointer :: view(:)
    integer :: expected(0:5, 5, 4), fixed(6, 5), j
    type(grid) :: g
    allocate (a(0:5, 5, 4), source=0)
    expected = 0
    !$omp target data map(to: a)
    !$omp target
    a(:, :, :) = 7
    !$omp end target
    !$omp target update from(a(:, 2, 3))
    expected(:, 2, 3) = 7
    call check('a line of an allocatable', all(a == expected))
    j = 4
    !$omp target update from(a(1, :, 1), a(2:3, j:5, 2:3))
    expected(1, :, 1) = 7
    expected(2:3, j:5, 2:3) = 7
    call check('a row and a block', all(a == expected))
    call update_arguments(a, a, 6, 5)
    expected(:, 3, 4) = 7
    expected(4, 1:2, 2) = 7
    call check('sections of assumed-shape and explicit-shape arguments', all(a == expected))
    view => a(5, 5, 4:1:-3)
    !$omp target update from(view)
    expected(5, 5, 4:1:-3) = 7
    call check('a pointer with a negative stride', all(a == expected))
    !$omp target update from(a(0, 1:2, 1)) if(j < 0)
    call check('a row under a false condition', all(a == expected))
    g%stride = 3
    !$omp target update from(a(0:j:2, 1, 4), & ! two sections
    !$omp&  a(::g%stride, 2:5:j - 1, j - 2))
    expected(0:j:2, 1, 4) = 7
    expected(::3, 2:5:3, 2) = 7
    call check('sections with strides', all(a == expected))
    !$omp end target data

    fixed = 0
    g%fixed = 0
    allocate (g%cells(6, 5), source=0)
    !$omp target data map(fixed, g%fixed, g%cells)
    fixed = 1
    g%fixed = 2
    g%cells = 3
    !$omp target update to(fixed(2, :), g%fixed(3:4, 2:3), g%cells(6, :))
    !$omp end target data
    call check('a row to the device', all(fixed(2, :) == 1) .and. sum(fixed) == 5)
    call check('a block of a component', all(g%fixed(3:4, 2:3) == 2) .and. sum(g%fixed) == 8)
    call check('a row of an allocatable component', all(g%cells(6, :) == 3) .and. sum(g%cells) == 15)

    a = 0
    !$omp target map(a(:, 4, 2))
    a(:, 4, 2) = 1
    !$omp end target
    call check('a mapped line', all(a(:, 4, 2) == 1) .and. sum(a) == 6)

    a = 1
    call fill_argument(a(4:0:-2, 1, :))
    expected = 1
    expected(4:0:-2, 1, :) = 6
    call check('an argument with a stride', all(a == expected))
    j = 5
    !$omp target map(alloc: j) map(to: j) map(from: fixed)
    fixed = j
    !$omp end target
    call check('a variable in two map clauses', all(fixed == 5))
  end subroutine

  subroutine fill_argument(x)
    integer :: x(:, :)
    !$omp target map(from: x)
    x = 5
    !$omp end target
    !$omp target
    x = x + 1
    !$omp end target
  end subroutine

  subroutine update_arguments(assumed, explicit, m, n)
    integer :: m, n, assumed(:, :, :), explicit(m, n, *)
    !$omp target update from(assumed(:, 3, 4), explicit(5, 1:2, 2))
  end subroutine
end module

module optionals
  use checks
  implicit none
  type scaling
    real, allocatable :: factors(:)
  end type
contains
  subroutine add_present(total, n, assumed, explicit, scalar, dynamic, wide, record)
    integer :: n, total(n), i
    integer, optional :: assumed(:), explicit(n), scalar
    integer, optional, allocatable :: dynamic(:)
    complex(8), optional :: wide
    type(scaling), optional :: record
    total = 0
    !$omp target enter data map(to: assumed, explicit)
    !$omp target update to(explicit, scalar)
    !$omp target teams distribute parallel do
    do i = 1, n
      if (present(assumed)) total(i) = total(i) + assumed(i)
      if (present(explicit)) total(i) = total(i) + explicit(i)
      if (present(dynamic)) total(i) = total(i) + dynamic(i)
      if (present(wide)) total(i) = total(i) + int(wide%im)
      if (present(record)) total(i) = total(i) + int(record%factors(i))
      total(i) = total(i) + get_or_zero(scalar)
    end do
    !$omp target exit data map(delete: assumed, explicit)
  end subroutine

  integer function get_or_zero(scalar)
    integer, optional :: scalar
    !$omp declare target
    get_or_zero = 0
    if (present(scalar)) get_or_zero = scalar
  end function

  subroutine check_optionals
    integer :: total(3), ones(3), twos(3)
    integer, allocatable :: eights(:)
    ones = 1
    twos = 2
    eights = [8, 8, 8]
    call add_present(total, 3, ones, twos, 4, eights, (0d0, 16d0), scaling([32., 32., 32.]))
    call check('all optional arguments present', all(total == 63))
    call add_present(total, 3)
    call check('all optional arguments absent', all(total == 0))
    call add_present(total, 3, explicit=twos, dynamic=eights)
    call check('some optional arguments absent', all(total == 10))
  end subroutine
end module

module addresses
  use checks
  use iso_c_binding
  use omp_lib
  implicit none
contains
  logical function is_device_copy(device_address, host_address)
    type(c_ptr) :: device_address, host_address
    is_device_copy = c_associated(device_address, omp_get_mapped_ptr(host_address, omp_get_default_device()))
  end function

  subroutine double_explicit(x, n)
    integer :: n, x(n), i
    !$omp target teams distribute parallel do has_device_addr(x)
    do i = 1, n
      x(i) = 2 * x(i)
    end do
  end subroutine

  subroutine double_scalar(x)
    integer :: x
    !$omp target has_device_addr(x)
    x = 2 * x
    !$omp end target
  end subroutine

  subroutine double_assumed(x)
    integer :: x(:, :)
    !$omp target has_device_addr(x)
    x = 2 * x
    !$omp end target
  end subroutine

  subroutine double_argument(x, missing)
    integer :: x(:, :)
    integer, optional :: missing(:)
    !$omp target data use_device_addr(x, missing)
    call check('an absent argument stays absent', .not. present(missing))
    call double_assumed(x)
    !$omp end target data
  end subroutine

  subroutine check_addresses(is_enabled)
    logical :: is_enabled
    integer, allocatable, target :: a(:, :)
    integer, pointer :: p(:, :)
    type(c_ptr) :: host_address, pointer
    logical :: has_run
    allocate (a(2:5, 3), source=1)
    p => a
    host_address = c_loc(a)
    pointer = host_address
    has_run = .false.
    !$omp target data map(a)
    !$omp target data use_device_ptr(pointer)
    call check('use_device_ptr of a c_ptr', is_device_copy(pointer, host_address))
    !$omp end target data
    call check('the c_ptr after the construct', c_associated(pointer, host_address))
    !$omp target data use_device_addr(a) if(is_enabled)
    call check('use_device_addr of an allocatable', is_device_copy(c_loc(a), host_address) .and. lbound(a, 1) == 2)
    call double_explicit(a, size(a))
    !$omp end target data
    !$omp target data use_device_addr(p)
    call double_assumed(p)
    call double_scalar(p(2, 1))
    !$omp end target data
    call double_argument(a)
    !$omp target data use_device_addr(a) if(.not. is_enabled)
    has_run = c_associated(c_loc(a), host_address)
    !$omp end target data
    !$omp end target data
    call check('use_device_addr under a false condition', has_run)
    call check('has_device_addr', a(2, 1) == 16 .and. count(a == 8) == 11)
  end subroutine
end module

program data_directives
  use addresses
  use optionals
  use sections
  use, intrinsic :: ieee_arithmetic
  use, intrinsic :: iso_c_binding, only: c_long_double
  implicit none
  real :: x(64)
  real(c_long_double) :: extended
  integer :: i, step
  call check_sections
  call check_optionals
  call check_addresses(.true.)

  x = 1
  !$omp target enter data map(to: x) depend(out: x) nowait
  do step = 1, 3
    !$omp target teams distribute parallel do depend(inout: x) nowait
    do i = 1, 64
      x(i) = 2 * x(i)
    end do
    !$omp target update from(x) depend(inout: x) nowait
    !$omp task depend(inout: x) shared(x)
    x = x + 1
    !$omp end task
    !$omp target update to(x) depend(inout: x) nowait
  end do
  !$omp target exit data map(from: x) depend(inout: x) nowait
  !$omp taskwait
  call check('dependences of data directives', all(x == 15))

  x(2) = ieee_value(x(2), ieee_quiet_nan)
  !$omp target map(x)
  x(1:2) = merge(1, 0, ieee_is_nan(x(1:2)))
  !$omp end target
  extended = 1 + epsilon(extended)
  call check('ieee_arithmetic, and long double on the host', x(1) == 0 .and. x(2) == 1 .and. extended > 1)
end program
