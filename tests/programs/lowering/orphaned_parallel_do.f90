! A `parallel do` in a `declare target` subroutine that a plain target region calls.
! needs-passes: OpenMPOpt miscompiles it
subroutine fill(values)
  implicit none
  !$omp declare target
  integer :: values(100), i
  !$omp parallel do
  do i = 1, 100
    values(i) = i
  end do
end subroutine

program orphaned_parallel_do
  implicit none
  integer :: values(100)
  external :: fill
  !$omp declare target(fill)
  !$omp target map(from: values)
  call fill(values)
  !$omp end target
  if (sum(values) /= 5050) error stop 'FAILED: each iteration runs'
end program
