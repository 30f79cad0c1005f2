! The passes make regions of these loops, although nothing in the program refers to the runtime's
! entry points for regions.
program simd_without_regions
  implicit none
  integer, parameter :: row_count = 70, column_count = 6
  integer :: values(row_count, column_count), row, column

  !$omp target teams distribute map(from: values)
  do column = 1, column_count
    !$omp simd
    do row = 1, row_count
      values(row, column) = row + 100 * column
    end do
  end do

  do column = 1, column_count
    do row = 1, row_count
      if (values(row, column) /= row + 100 * column) error stop 'wrong element'
    end do
  end do
end program
