! A region that serial code reaches uses all of the team's threads, wherever the region is defined.
! with: count_threads.f90
! needs-passes: flang's regions otherwise run on one thread
module thread_counting
  implicit none
  interface
    subroutine count_threads_in_other_unit(thread_count)
      !$omp declare target
      integer, intent(out) :: thread_count
    end subroutine
  end interface
contains
  subroutine count_threads_in_this_unit(thread_count)
    !$omp declare target
    integer, intent(out) :: thread_count
    thread_count = 0
    !$omp parallel reduction(+: thread_count)
    thread_count = thread_count + 1
    !$omp end parallel
  end subroutine
end module

program team_size
  use thread_counting
  implicit none
  integer, parameter :: thread_limit = 128
  integer :: thread_counts(3), i

  thread_counts = 0
  !$omp target teams distribute thread_limit(thread_limit) map(thread_counts)
  do i = 1, 3
    !$omp parallel
    !$omp atomic
    thread_counts(i) = thread_counts(i) + 1
    !$omp end parallel
  end do
  if (any(thread_counts /= thread_limit)) error stop 'FAILED: a region in the kernel'

  !$omp target teams distribute thread_limit(thread_limit) map(from: thread_counts)
  do i = 1, 3
    call count_threads_in_this_unit(thread_counts(i))
  end do
  if (any(thread_counts /= thread_limit)) error stop 'FAILED: a region in this unit'

  !$omp target teams num_teams(1) thread_limit(thread_limit) map(from: thread_counts)
  call count_threads_in_other_unit(thread_counts(1))
  !$omp end target teams
  if (thread_counts(1) /= thread_limit) error stop 'FAILED: a region in another unit'
end program
