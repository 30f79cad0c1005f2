#if 0
; RUN: print_hlfir | check_output
; RUN: without_pass workarounds print_hlfir | check_output OFF
#endif

! CHECK: fir.box_offset
! CHECK-NOT: fir.load
! CHECK: llvm.load
! OFF: fir.box_offset
! OFF-NEXT: fir.load
subroutine enter(x)
  real :: x(:)
  !$omp target enter data map(to: x)
end subroutine
