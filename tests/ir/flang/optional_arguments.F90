#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK: %[[IS_PRESENT:.*]] = fir.is_present
! CHECK: %[[UPPER:.*]] = arith.select %[[IS_PRESENT]]
! CHECK: omp.map.bounds {{.*}} upper_bound(%[[UPPER]] : index)
! CHECK: omp.target
! CHECK: %[[ABSENT:.*]] = fir.absent
! CHECK: %[[ADDRESS:.*]] = arith.select %{{.*}}, %{{.*}}, %[[ABSENT]]
! CHECK: hlfir.declare %[[ADDRESS]]
subroutine fill_optional(x)
  real, optional :: x(9)
  !$omp target
  if (present(x)) x = 1
  !$omp end target
end subroutine
