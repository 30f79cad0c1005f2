#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK: omp.declare_mapper
! CHECK-NOT: !fir.ptr<{{.*}}>>>, f32) {{.*}} var_ptr_ptr
! CHECK: !fir.heap<{{.*}}>>>, i32) {{.*}} var_ptr_ptr
! CHECK: omp.declare_mapper.info
subroutine map_nodes
  type node
    real, pointer :: values(:)
    integer, allocatable :: cells(:)
  end type
  type(node) :: item
  !$omp target enter data map(to: item)
end subroutine
