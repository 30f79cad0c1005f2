#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK: fir.call @omp_get_initial_device
! CHECK: omp.target_data device(%{{.*}} : i32) use_device_addr(%{{.*}} : !fir.ref<!fir.array<?xi8>>)
! CHECK: %[[COPY:.*]] = fir.alloca !fir.box<!fir.heap
! CHECK: llvm.store
! CHECK: hlfir.declare %[[COPY]]
subroutine use_address(x, is_enabled)
  real, allocatable :: x(:)
  logical :: is_enabled
  !$omp target data use_device_addr(x) if(is_enabled)
  !$omp end target data
end subroutine
