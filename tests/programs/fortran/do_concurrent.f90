! Reductions and scalars of an offloaded `do concurrent`.
! flags: -fdo-concurrent-to-openmp=device
! needs-passes: flang alone miscompiles or rejects it
! levels: 2
include 'support/check.f90'

program do_concurrent
  use checks
  implicit none
  integer, parameter :: n = 100
  real :: x(n), y(n), lowest, highest, temporary
  real(8) :: total
  integer :: i, smallest, largest, all_bits, any_bits, odd_bits, position, counts(2)
  logical :: is_positive
  x = [(real(2 + abs(i - 77)), i = 1, n)]
  lowest = 1000
  highest = -1000
  total = 0.5
  is_positive = .true.
  do concurrent (i = 1:n) reduce(min: lowest) reduce(max: highest) reduce(+: total) reduce(.and.: is_positive)
    lowest = min(lowest, x(i))
    highest = max(highest, -x(i))
    total = total + x(i)
    is_positive = is_positive .and. x(i) > 2
  end do
  call check('min and max of one real type', lowest == 2 .and. highest == -2)
  call check('a sum and a conjunction', total == 0.5 + sum(x) .and. .not. is_positive)

  smallest = 1000
  largest = -1000
  all_bits = -1
  any_bits = 0
  odd_bits = 0
  do concurrent (i = 1:n) reduce(max: largest) reduce(min: smallest) reduce(iand: all_bits) reduce(ior: any_bits) &
    reduce(ieor: odd_bits)
    smallest = min(smallest, i)
    largest = max(largest, -i)
    all_bits = iand(all_bits, 256 + i)
    any_bits = ior(any_bits, i)
    odd_bits = ieor(odd_bits, i)
  end do
  call check('five operators of one integer type', all([smallest, largest, all_bits, any_bits, odd_bits] == [1, -1, 256, 127, 100]))

  position = 0
  temporary = 0
  do concurrent (i = 1:n)
    temporary = 2 * x(i)
    if (temporary == 4) position = i
    y(i) = temporary + 1
  end do
  call check('a temporary without a locality', all(y == 2 * x + 1))
  call check('a scalar that one iteration assigns', position == 77)

  counts = 0
  do concurrent (i = 1:n) reduce(+: counts) local_init(position)
    position = position + i
    counts(mod(position, 2) + 1) = counts(mod(position, 2) + 1) + position
  end do
  call check('an array reduction and local_init', all(counts == [6350, 6400]))
end program
