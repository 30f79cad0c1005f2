! omp_lib and the intrinsic modules, routines declared external, and a second, fixed-form unit.
! with: fixed_form_unit.f
! llvm-fails: it has no Fortran library
include 'support/check.f90'

program modules
  use checks
  use omp_lib
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  implicit none
  integer, parameter :: n = 48
  integer :: i, me(n), many(n), ancestor(n), own(n), kinds(3), chunk
  integer(omp_sched_kind) :: schedule
  integer(int64) :: before, after, rate
  logical :: inside(n), on_host, is_null
  real(c_double) :: total, draws(n)

  !$omp target parallel do num_threads(n) map(from: me, many, ancestor, inside, own)
  do i = 1, n
    call query_team(me(i), many(i), ancestor(i), inside(i))
    own(i) = omp_get_thread_num()
  end do
  call check('another unit sees the team', all(many == n .and. inside))
  call check('external names', all(me == own .and. ancestor == own) .and. sum(own) == n * (n - 1) / 2)

  i = 3
  !$omp target map(from: on_host, kinds, schedule, chunk, before, after, rate)
  call system_clock(before, rate)
  on_host = omp_is_initial_device()
  call look_up_kinds(i, kinds)
  call omp_set_schedule(omp_sched_guided, 5)
  call omp_get_schedule(schedule, chunk)
  call system_clock(after)
  !$omp end target
  call check('on the device', .not. on_host)
  call check('constant arrays', all(kinds == [integer_kinds(3), real_kinds(3), logical_kinds(3)]))
  call check('schedule', schedule == omp_sched_guided .and. chunk == 5)
  call check('clock', after >= before .and. rate > 0)

  !$omp target map(from: total, is_null)
  call use_allocator(total, is_null)
  !$omp end target
  call check('omp_alloc and c_f_pointer', total == 10 .and. is_null)

  !$omp target teams distribute parallel do map(from: draws)
  do i = 1, n
    call random_number(draws(i))
  end do
  call check('random numbers differ', all([(count(draws == draws(i)) == 1, i = 1, n)]))
  call check('random numbers spread', all(draws >= 0 .and. draws < 1) .and. abs(sum(draws) / n - 0.5) < 0.15)

contains
  subroutine look_up_kinds(i, kinds)
    !$omp declare target
    integer, intent(in) :: i
    integer, intent(out) :: kinds(3)
    kinds = [integer_kinds(i), real_kinds(i), logical_kinds(i)]
  end subroutine

  subroutine use_allocator(total, is_null)
    !$omp declare target
    real(c_double), intent(out) :: total
    logical, intent(out) :: is_null
    real(c_double), pointer :: values(:)
    type(c_ptr) :: memory
    memory = c_null_ptr
    is_null = .not. c_associated(memory)
    memory = omp_alloc(4 * c_sizeof(total), omp_default_mem_alloc)
    call c_f_pointer(memory, values, [4])
    values = 2.5d0
    total = sum(values)
    call omp_free(memory, omp_default_mem_alloc)
  end subroutine
end program
