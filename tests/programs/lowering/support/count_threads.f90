subroutine count_threads_in_other_unit(thread_count)
  implicit none
  !$omp declare target
  integer, intent(out) :: thread_count
  thread_count = 0
  !$omp parallel
  !$omp atomic
  thread_count = thread_count + 1
  !$omp end parallel
end subroutine
