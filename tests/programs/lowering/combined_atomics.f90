! The atomic updates that flang compiles to compare-and-swap loops.
program combined_atomics
  implicit none
  integer, parameter :: trip_count = 500
  real(8) :: total, bins(3), tickets(trip_count), counter
  real :: smallest
  integer :: largest, i

  total = 1
  bins = 0
  smallest = 1000
  largest = -1
  !$omp target teams distribute parallel do map(total, bins, smallest, largest)
  do i = 1, trip_count
    !$omp atomic
    total = total + i
    !$omp atomic
    bins(mod(i, 3) + 1) = bins(mod(i, 3) + 1) - 1
    !$omp atomic
    smallest = min(smallest, real(i))
    !$omp atomic
    largest = max(i, largest)
  end do
  if (total /= 1 + trip_count * (trip_count + 1) / 2) error stop 'sum'
  if (any(bins /= [-166, -167, -167])) error stop 'difference'
  if (smallest /= 1 .or. largest /= trip_count) error stop 'min and max'

  counter = 0
  !$omp target teams distribute parallel do map(counter, tickets)
  do i = 1, trip_count
    !$omp atomic capture
    counter = counter + 1
    tickets(i) = counter
    !$omp end atomic
  end do
  if (sum(tickets) /= trip_count * (trip_count + 1) / 2) error stop 'capture'
end program
