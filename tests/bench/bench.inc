! What the Fortran benchmarks share: the counterpart of bench.h.
module bench
  use iso_fortran_env, only: error_unit, int64, real64
  implicit none
  integer :: repetitions

contains
  subroutine read_arguments(name, size)
    character(*), intent(out) :: name
    integer, intent(out) :: size
    character(32) :: word
    if (command_argument_count() /= 3) error stop 'usage: PROGRAM NAME SIZE REPETITIONS'
    call get_command_argument(1, name)
    call get_command_argument(2, word)
    read (word, *) size
    call get_command_argument(3, word)
    read (word, *) repetitions
  end subroutine

  logical function should_repeat()
    integer, save :: done = -1
    integer(int64), save :: start
    real(real64), save :: total = 0
    integer(int64) :: now, rate
    call system_clock(now, rate)
    done = done + 1
    if (done > 0) then
      write (error_unit, '(a, es16.9)') 'repetition', real(now - start, real64) / rate
      flush (error_unit)
    end if
    if (done > 1) total = total + real(now - start, real64) / rate
    start = now
    should_repeat = done < repetitions .and. total < 0.25
  end function

  ! Values from 0.5 to 1.5, the same in every run.
  subroutine fill(values, count, seed)
    integer, intent(in) :: count, seed
    real(real64), intent(out) :: values(count)
    integer(int64) :: state
    integer :: i
    state = 1234567 * seed
    do i = 1, count
      state = mod(state * 48271, 2147483647_int64)
      values(i) = 0.5d0 + state / 2147483647d0
    end do
  end subroutine

  impure elemental subroutine check(actual, expected)
    real(real64), intent(in) :: actual, expected
    if (abs(actual - expected) <= 1d-10 * max(1d0, abs(expected))) return
    write (error_unit, *) 'wrong answer:', actual, 'expected', expected
    error stop 1
  end subroutine
end module
