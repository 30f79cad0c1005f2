! Automatic arrays of 80 bytes to 80 kB for each thread. NVIDIA's default stack is 1 KiB.
! llvm-fails: the arrays overflow the stack
module columns
contains
  subroutine sum_ends(n, k, total)
    !$omp declare target
    integer, value :: n, k
    real(8) :: total, work(n), scale(n / 2)
    work(k) = k
    work(n + 1 - k) = n + 1 - k
    scale(k) = 2
    total = scale(k) * (work(k) + work(n + 1 - k))
  end subroutine

  ! A leak at the end of the block would give each round a new address.
  subroutine record_addresses(n, addresses)
    !$omp declare target
    integer, value :: n
    integer(8) :: addresses(8)
    integer :: round
    do round = 1, 8
      block
        real(8) :: work(n)
        addresses(round) = loc(work)
      end block
    end do
  end subroutine
end module

program automatic_arrays
  use columns
  real(8) :: totals(4)
  integer(8) :: addresses(8)
  integer :: n, k, exponent
  do exponent = 1, 4
    n = 10**exponent + command_argument_count()
    !$omp target teams distribute parallel do map(from: totals)
    do k = 1, 4
      call sum_ends(n, k, totals(k))
    end do
    if (any(totals /= 2 * (n + 1))) error stop 'totals /= 2 * (n + 1)'
  end do
  n = 2**20 + command_argument_count()
  !$omp target map(from: addresses)
  call record_addresses(n, addresses)
  !$omp end target
  if (all(addresses(:7) /= addresses(8))) error stop 'addresses(8) is not a reused address'
end program
