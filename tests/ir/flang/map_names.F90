#if 0
; RUN: run_flang_front_end host -emit-llvm | check_output
#endif

! CHECK-DAG: ;implicit_array;[[@LINE+5]];
! CHECK-DAG: ;allocated_array;[[@LINE+4]];
subroutine map_implicitly(allocated_array)
  real, allocatable :: allocated_array(:)
  real :: implicit_array(100)
  !$omp target
  implicit_array(1) = allocated_array(1)
  !$omp end target
end subroutine
