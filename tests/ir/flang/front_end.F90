#if 0
; RUN: run_flang_front_end nvptx -emit-llvm 2>&1 | check_output CHECK --implicit-check-not=warning
; RUN: print_hlfir host -fopenmp-version=45 2>&1 | check_output EXPLICIT
#endif

! The default is OpenMP 5.2, with no warning, and NVPTX has the host's kinds.
! CHECK: target triple = "nvptx64-nvidia-cuda"
! CHECK: store i32 202121
! EXPLICIT: arith.constant 201521
subroutine get_version(version)
  use, intrinsic :: ieee_arithmetic
  !$omp declare target
  integer, parameter :: result = _OPENMP + selected_real_kind(18)
  integer :: version
  version = result
end subroutine
