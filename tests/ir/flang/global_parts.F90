#if 0
; RUN: print_hlfir nvptx | check_output
; RUN: print_hlfir | check_output HOST
#endif

! CHECK: %[[OFFSET:.*]] = fir.call @omp_get_default_device
! CHECK: fir.coordinate_of %{{.*}}, %[[OFFSET]]
! CHECK: omp.map.info {{.*}} capture(ByCopy) {{.*}}"factor"
! CHECK: omp.map.info {{.*}} capture(ByRef) {{.*}}"declared"
! HOST-NOT: omp_get_default_device
! HOST: omp.map.info {{.*}} capture(ByRef) {{.*}}"declared"
subroutine read_blocks(x)
  common /first/ factor
  common /second/ declared
  !$omp declare target(/second/)
  !$omp target map(x)
  x = factor + declared
  !$omp end target
end subroutine
