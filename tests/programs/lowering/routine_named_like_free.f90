! Serial code calls a routine once, even if its name begins like that of a library function.
subroutine free_energy(call_count)
  implicit none
  !$omp declare target
  integer :: call_count
  !$omp atomic
  call_count = call_count + 1
end subroutine

program routine_named_like_free
  implicit none
  integer :: i, call_count, values(200)
  interface
    subroutine free_energy(call_count)
      !$omp declare target
      integer :: call_count
    end subroutine
  end interface
  call_count = 0
  !$omp target map(call_count, values)
  call free_energy(call_count)
  !$omp parallel do
  do i = 1, 200
    values(i) = i
  end do
  !$omp end target
  if (call_count /= 1) error stop 'FAILED: only the main thread makes the call'
end program
