#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK: fir.declare_reduction @max_reduction_f32
! CHECK: arith.constant -3.40282347E+38
! CHECK: arith.maxnumf
! CHECK: reduce(@min_reduction_f32 {{.*}}, @max_reduction_f32
subroutine find_range(x, lowest, highest)
  real :: x(9), lowest, highest
  do concurrent (i = 1:9) reduce(min: lowest) reduce(max: highest)
    lowest = min(lowest, x(i))
    highest = max(highest, x(i))
  end do
end subroutine
