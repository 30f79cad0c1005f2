#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK-NOT: {name = "nodes(2)"
! CHECK: omp.map.info {{.*}} {name = "nodes(2_8)%length"}
! CHECK-NOT: {name = "nodes(2)"
! CHECK: omp.target_update
subroutine update_length
  type node
    integer :: length, width
  end type
  type(node), allocatable :: nodes(:)
  !$omp target update from(nodes(2)%length)
end subroutine
