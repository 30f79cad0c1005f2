! A plain loop and a scalar reduction, in a file whose other kernel has serial code and a region.
subroutine plain(a, b, c, n)
  integer :: n, i
  real(8) :: a(n), b(n), c(n)
  !$omp target teams distribute parallel do
  do i = 1, n
    a(i) = b(i) + 0.4d0 * c(i)
  end do
end subroutine

subroutine plain_simd(a, n)
  integer :: n, i, j
  real(8) :: a(n, n)
  !$omp target teams distribute parallel do simd collapse(2)
  do j = 1, n
    do i = 1, n
      a(i, j) = 2 * a(i, j)
    end do
  end do
end subroutine

subroutine scalar(a, b, n, total)
  integer :: n, i
  real(8) :: a(n), b(n), total
  !$omp target teams distribute parallel do reduction(+:total)
  do i = 1, n
    total = total + a(i) * b(i)
  end do
end subroutine

subroutine mixes(a, n)
  integer :: n, i, j
  real(8) :: a(n, n), factor
  !$omp target teams distribute private(factor)
  do j = 1, n
    factor = a(j, j)
    !$omp parallel do
    do i = 1, n
      a(i, j) = a(i, j) / factor
    end do
  end do
end subroutine

end
