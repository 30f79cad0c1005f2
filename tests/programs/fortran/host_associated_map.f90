! A mapped scalar that belongs to the host program must come back from a target region.
! levels: 2
program host_associated_map
  implicit none
  integer :: total, values(4)
  total = 0
  call assign_total()
  if (total /= 42 .or. any(values /= 42)) error stop 'the mapped scalar was not copied back'
contains
  subroutine assign_total()
    !$omp target data map(from: values)
    !$omp target map(alloc: values) map(tofrom: total)
    total = 42
    values = total
    !$omp end target
    !$omp end target data
  end subroutine
end program
