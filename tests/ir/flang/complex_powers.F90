#if 0
; RUN: print_hlfir amdgpu | check_output CHECK --implicit-check-not=complex.powi
#endif

! CHECK: fir.do_loop
! CHECK-COUNT-2: fir.mulc
! CHECK: complex.div
subroutine raise(z, n)
  complex :: z
  !$omp declare target
  z = z**n
end subroutine
