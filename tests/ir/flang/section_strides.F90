#if 0
; RUN: print_hlfir 2>&1 | check_output CHECK --implicit-check-not=error
; RUN: if print_hlfir host -DWITH_CALL 2>diagnostics; then false; else check_diagnostics CALL; fi
; RUN: if print_hlfir host -DWITH_MAP 2>diagnostics; then false; else check_diagnostics MAP; fi
#endif

! CHECK: fir.do_loop
! CHECK: omp.target_update
! CALL: error: ompdevice: {{.*}}section_strides.F90:[[@LINE+6]]: cannot compile the section x(1:9:abs(n))
! MAP: error: ompdevice: {{.*}}section_strides.F90:[[@LINE+7]]: cannot map the section of x
subroutine update_alternate(x, n)
  real :: x(9)
  !$omp target update to(x(1:9:n + 1))
#ifdef WITH_CALL
  !$omp target update to(x(1:9:abs(n)))
#elif defined(WITH_MAP)
  !$omp target enter data map(to: x(1:9:2))
#endif
end subroutine
