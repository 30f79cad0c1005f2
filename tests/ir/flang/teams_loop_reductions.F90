#if 0
; RUN: print_hlfir nvptx | check_output
#endif

! CHECK: omp.teams reduction(byref
subroutine count_values(counts)
  integer :: counts(3)
  !$omp target teams loop reduction(+: counts)
  do i = 1, 300
    counts(mod(i, 3) + 1) = counts(mod(i, 3) + 1) + 1
  end do
end subroutine
