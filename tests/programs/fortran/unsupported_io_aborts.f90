! I/O that a device cannot do still links, and aborts with its name and source location.
! The program also uses a lock through routines declared external.
! levels: 0
! expect-failure: Fortran: formatted output is not supported on the device, at
! llvm-fails: it has no Fortran library
! expect-output: unsupported_io_aborts.f90:30
program unsupported_io_aborts
  implicit none
  character(8) :: text
  integer :: n
  integer(8) :: lock
  logical :: exists
  logical, external :: omp_test_lock

  n = 1
  !$omp target map(tofrom: n, text, exists)
  call omp_init_lock(lock)
  if (.not. omp_test_lock(lock)) error stop 'a new lock is held'
  if (omp_test_lock(lock)) error stop 'a lock is acquired twice'
  call omp_unset_lock(lock)

  if (n == 0) then
    open (10, file='data', status='old')
    read (10, *) n, text
    close (10)
    inquire (file='data', exist=exists)
    write (text, '(i0)') n
  end if

  write (*, '(i5)', advance='no') n
  !$omp end target
end program
