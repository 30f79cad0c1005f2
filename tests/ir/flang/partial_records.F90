#if 0
; RUN: print_hlfir | check_output
#endif

module records
  type record
    real :: factor
    real, allocatable :: values(:)
  end type
contains
  ! CHECK-LABEL: func.func @_QMrecordsPscale_values
  ! CHECK: fir.call @omp_target_is_present
  ! CHECK: members({{.*}} : [1], [1, 0], [-2], [-1], [2147483647] :
  subroutine scale_values(x)
    type(record) :: x
    !$omp target
    x%values(1) = x%factor
    !$omp end target
  end subroutine

  ! CHECK-LABEL: func.func @_QMrecordsPclear_values
  ! CHECK: members({{.*}} : [1], [1, 0] :
  subroutine clear_values(x)
    type(record) :: x
    !$omp target
    x%values(1) = 0
    !$omp end target
  end subroutine

  ! CHECK-LABEL: func.func @_QMrecordsPmap_values
  ! CHECK: members({{.*}} : [1], [1, 0], [-2], [-1], [2147483647] :
  subroutine map_values(x)
    type(record) :: x
    !$omp target map(from: x%values)
    x%values(1) = x%factor
    !$omp end target
  end subroutine
end module
