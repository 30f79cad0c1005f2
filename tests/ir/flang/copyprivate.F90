#if 0
; RUN: print_hlfir nvptx | check_output
#endif

! CHECK-LABEL: func.func @_QPbroadcast
! CHECK: omp.single copyprivate(%{{.*}} -> @__ompdevice_copy_address
! CHECK: fir.allocmem
! CHECK: llvm.intr.memcpy
! CHECK: fir.call @_copy_f32
! CHECK: omp.barrier
! CHECK: fir.freemem
subroutine broadcast
  !$omp declare target
  !$omp parallel private(x)
  !$omp single
  x = 1
  !$omp end single copyprivate(x)
  !$omp end parallel
end subroutine
