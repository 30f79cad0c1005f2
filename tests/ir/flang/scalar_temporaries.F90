#if 0
; RUN: print_hlfir nvptx | check_output
#endif

! CHECK-LABEL: func.func @_QPuse_temporary
! CHECK: omp.loop_nest
! CHECK-NEXT: %[[COPY:.*]] = fir.alloca f32
! CHECK: hlfir.assign %{{.*}} to %[[COPY]]
subroutine use_temporary(x)
  real :: x(9)
  !$omp target teams distribute parallel do
  do i = 1, 9
    temporary = x(i)
    x(i) = temporary * temporary
  end do
end subroutine

! CHECK-LABEL: func.func @_QPshare_counter
! CHECK: omp.critical
! CHECK-NEXT: fir.load %{{[0-9]+}}#0
subroutine share_counter(x)
  real :: x(9)
  !$omp target parallel do
  do i = 1, 9
    !$omp critical
    counter = counter + 1
    x(i) = counter
    !$omp end critical
  end do
end subroutine
