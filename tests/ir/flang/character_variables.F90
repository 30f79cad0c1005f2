#if 0
; RUN: print_hlfir | check_output
#endif

! Only the variable that is assigned, and is in no clause, is mapped back.
! CHECK-LABEL: func.func @_QPassign_text
! CHECK-NOT: tofrom
! CHECK: omp.map.info {{.*}}!fir.char<1,2>) map_clauses(implicit, tofrom) capture(ByRef)
! CHECK-NOT: tofrom
subroutine assign_text
  character :: assigned*2, input*3, explicit*4
  !$omp target firstprivate(explicit)
  assigned = input
  explicit = input
  !$omp end target
end subroutine
