#if 0
; RUN: print_hlfir nvptx | check_output
; RUN: without_pass workarounds print_hlfir nvptx | check_output OFF
#endif

! CHECK: fir.call @_FortranAInitialize(
! CHECK: fir.call @_FortranAInitializeClone(
! OFF-NOT: _FortranAInitialize
subroutine use_workspace
  type workspace
    real, allocatable :: buffer(:)
  end type
  type(workspace) :: work
  !$omp target parallel private(work)
  work%buffer = 1
  !$omp end target parallel
end subroutine
