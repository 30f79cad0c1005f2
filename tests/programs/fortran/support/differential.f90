! The main program of a differential test, whose module `cases` has the routine `run`.
program differential
  use result_logs
  use cases, only: run
  implicit none
  type(result_log) :: host, device
  ! A run-time 1, so that the compiler cannot constant-fold the results.
  integer :: one

  one = command_argument_count() + 1
  host%entry_count = 0
  host%value_count = 0
  device = host
  call run(host, one)
  !$omp target map(tofrom: device)
  call run(device, one)
  !$omp end target
  call compare(host, device)
end program
