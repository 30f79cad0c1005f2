! Differential testing. A program runs one routine on the host and in a target region, each time
! writing to a result log. The host, under flang's own runtime, gives the expected values.
module result_logs
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc
  implicit none
  private
  public :: result_log, log_values, log_string, compare

  integer, parameter :: max_values = 6000, max_entries = 300

  type :: result_log
    integer :: entry_count, value_count
    integer :: first(max_entries)
    character(24) :: names(max_entries)
    real(8) :: values(max_values)
  end type

contains

  ! Logs the shape and the values of a scalar or an array.
  subroutine log_values(j, name, x)
    !$omp declare target
    type(result_log), intent(inout) :: j
    character(*), intent(in) :: name
    real(8), intent(in), contiguous, target :: x(..)
    real(8), pointer :: flat(:)
    integer :: i
    call begin_entry(j, name)
    do i = 1, rank(x)
      call append_value(j, real(size(x, i), 8))
    end do
    call c_f_pointer(c_loc(x), flat, [size(x)])
    do i = 1, size(flat)
      call append_value(j, flat(i))
    end do
  end subroutine

  subroutine log_string(j, name, string)
    !$omp declare target
    type(result_log), intent(inout) :: j
    character(*), intent(in) :: name, string
    integer :: i
    call begin_entry(j, name)
    call append_value(j, real(len(string), 8))
    do i = 1, len(string)
      call append_value(j, real(ichar(string(i:i)), 8))
    end do
  end subroutine

  subroutine begin_entry(j, name)
    !$omp declare target
    type(result_log), intent(inout) :: j
    character(*), intent(in) :: name
    j%entry_count = j%entry_count + 1
    if (j%entry_count >= max_entries) error stop 'entry_count reached max_entries'
    j%names(j%entry_count) = name
    j%first(j%entry_count) = j%value_count + 1
  end subroutine

  subroutine append_value(j, x)
    !$omp declare target
    type(result_log), intent(inout) :: j
    real(8), value :: x
    j%value_count = j%value_count + 1
    if (j%value_count > max_values) error stop 'value_count exceeds max_values'
    j%values(j%value_count) = x
  end subroutine

  function get_entry_values(j, n) result(values)
    type(result_log), intent(in) :: j
    integer, intent(in) :: n
    real(8), allocatable :: values(:)
    values = j%values(j%first(n):merge(j%value_count, j%first(n + 1) - 1, n == j%entry_count))
  end function

  ! Names that begin with ~ allow for rounding in real(8), and with ~~ in real(4).
  subroutine compare(host, device)
    type(result_log), intent(in) :: host, device
    real(8), allocatable :: expected(:), actual(:)
    real(8) :: tolerance
    integer :: n, failures
    if (host%entry_count == 0 .or. device%entry_count /= host%entry_count) &
      error stop 'the host and device entry counts are zero or differ'
    failures = 0
    do n = 1, host%entry_count
      expected = get_entry_values(host, n)
      actual = get_entry_values(device, n)
      tolerance = 0
      if (host%names(n)(1:1) == '~') tolerance = merge(2d-6, 1d-14, host%names(n)(2:2) == '~')
      if (size(actual) == size(expected)) then
        if (all(actual == expected .or. (actual /= actual .and. expected /= expected) &
              .or. abs(actual - expected) <= tolerance * min(abs(expected), huge(expected)))) cycle
      end if
      failures = failures + 1
      print *, 'FAILED: ', trim(host%names(n))
      print *, 'host  ', expected
      print *, 'device', actual
    end do
    if (failures > 0) error stop 1
  end subroutine
end module
