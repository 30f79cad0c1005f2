#if 0
; RUN: print_hlfir nvptx | check_output
#endif

! CHECK: omp.parallel private(@_QFadd_arraysEassigned_firstprivate{{[^@]*}}) {
subroutine add_arrays
  real :: input(3), assigned(3)
  !$omp target parallel firstprivate(input, assigned)
  assigned(1) = input(1)
  !$omp end target parallel
end subroutine
