! A region inside `distribute` uses 300 variables, and an array whose extents flang passes by value.
! flags: -cpp
! needs-passes: flang's regions otherwise run on one thread
#define TEN(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7) F(p##8) F(p##9)
#define FIFTY(F, p) TEN(F, p##0) TEN(F, p##1) TEN(F, p##2) TEN(F, p##3) TEN(F, p##4)
#define EACH(F) FIFTY(F, a) FIFTY(F, b) FIFTY(F, c) FIFTY(F, d) FIFTY(F, e) FIFTY(F, f)
#define SET(name) name = 1;
#define ADD(name) +name

subroutine add_variables(totals, row_count, column_count)
  implicit integer (a-z)
  integer :: totals(row_count, column_count)
  EACH(SET)
  !$omp target teams distribute map(from: totals)
  do column = 1, column_count
    !$omp parallel do
    do row = 1, row_count
      totals(row, column) = row * column EACH(ADD)
    end do
  end do
end subroutine

program many_captures
  integer :: totals(40, 3), row, column
  call add_variables(totals, 40, 3)
  if (any(totals /= reshape([((row * column + 300, row = 1, 40), column = 1, 3)], [40, 3]))) error stop 1
end program
