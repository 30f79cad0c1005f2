module checks
  implicit none
contains
  subroutine check(name, condition)
    character(*), intent(in) :: name
    logical, intent(in) :: condition
    if (.not. condition) error stop 'FAILED: ' // name
  end subroutine
end module
