#if 0
; RUN: print_hlfir nvptx | check_output
#endif

! CHECK: omp.target
! CHECK: fir.address_of(@_QFread_weightECweights)
subroutine read_weight(i, x)
  real, parameter :: weights(0:1) = [1, 2]
  !$omp target map(x)
  x = weights(i)
  !$omp end target
end subroutine

! CHECK: omp.target
! CHECK: arith.constant 4 : index
subroutine map_block
  common /state/ values(4)
  !$omp target map(/state/)
  values(1) = 0
  !$omp end target
end subroutine
