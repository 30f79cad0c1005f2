! Checks FRACTION and EXPONENT on normal, subnormal and zero arguments.
! llvm-fails: it has no Fortran library
program fraction_and_exponent
  implicit none
  real(8) :: values(6), fractions(6)
  integer :: exponents(6), i

  values = [0d0, -0.75d0, 1d0, huge(1d0), tiny(1d0), transfer(3_8, 1d0)]
  !$omp target map(to: values) map(from: fractions, exponents)
  do i = 1, size(values)
    fractions(i) = fraction(values(i))
    exponents(i) = exponent(values(i))
  end do
  !$omp end target
  if (any(fractions /= [0d0, -0.75d0, 0.5d0, nearest(1d0, -1d0), 0.5d0, 0.75d0])) error stop 'wrong FRACTION'
  if (any(exponents /= [0, 0, 1, 1024, -1021, -1072])) error stop 'wrong EXPONENT'
end program
