#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK: omp.map.info {{.*}} map_clauses(from) {{.*}} var_ptr_ptr
! CHECK: omp.map.info {{.*}} map_clauses(storage) {{.*}} {name = "values"}
subroutine copy_back(values)
  real, allocatable :: values(:)
  !$omp target exit data map(from: values)
end subroutine
