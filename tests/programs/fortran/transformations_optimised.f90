! Runs transformations.f90 optimised, on one GPU only because it is slow to compile.
! llvm-fails: it has no Fortran library
! only: nvptx
! levels: 2
include 'transformations.f90'
