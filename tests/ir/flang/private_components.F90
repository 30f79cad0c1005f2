#if 0
; RUN: print_hlfir | check_output
#endif

! CHECK: } dealloc {
! CHECK: fir.call @_FortranADestroyWithoutFinalization
subroutine use_workspace
  type workspace
    real, allocatable :: buffer(:)
  end type
  type(workspace) :: work
  !$omp target parallel private(work)
  work%buffer = 1
  !$omp end target parallel
end subroutine
