#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK: omp.simd private(@{{.*}} %[[VARIABLE:.*]] ->
! CHECK: omp.yield
! CHECK: fir.store %{{.*}} to %[[VARIABLE]]
subroutine count_iterations(last)
  !$omp loop bind(thread)
  do i = 1, 9
  end do
  last = i
end subroutine
