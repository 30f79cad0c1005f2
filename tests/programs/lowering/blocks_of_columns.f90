! `teams distribute` over columns, with `parallel do` over each column's rows, in a subroutine.
! needs-passes: OpenMPOpt miscompiles it for gfx90a from -O1
subroutine increment_columns(column_count, row_count, matrix)
  implicit none
  integer :: column_count, row_count, row, column
  real(8) :: matrix(row_count, column_count)
  !$omp target teams distribute map(matrix)
  do column = 1, column_count
    !$omp parallel do
    do row = 1, row_count
      matrix(row, column) = matrix(row, column) + 1
    end do
  end do
end subroutine

program blocks_of_columns
  implicit none
  real(8) :: matrix(8, 128)
  matrix = 0
  call increment_columns(128, 8, matrix)
  if (any(matrix /= 1)) error stop 'FAILED: each element is incremented once'
end program
