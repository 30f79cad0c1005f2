#if 0
; RUN: print_hlfir nvptx | check_output
#endif

! CHECK: omp.wsloop reduction({{.*}} -> %[[COPY:arg[0-9]+]] :
! CHECK-NEXT: omp.simd {{.*}} reduction({{.*}} %[[COPY]] ->
subroutine count_values(counts)
  integer :: counts(3)
  !$omp target parallel do simd reduction(+: counts)
  do i = 1, 300
    counts(mod(i, 3) + 1) = counts(mod(i, 3) + 1) + 1
  end do
end subroutine
