! Fortran's names of procedures and of mapped arrays.
module smoothing
contains
  subroutine smooth(field)
    real(8) :: field(:)
    integer :: i
    !$omp target teams distribute parallel do map(tofrom: field) ! finding: repeated-copy
    do i = 1, size(field)
      field(i) = field(i) + 1
    end do
  end subroutine
end module

program arrays
  use smoothing
  real(8), allocatable :: resident(:)
  real(8) :: copied(256), implicit_array(512)
  integer :: i
  allocate (resident(1024))
  resident = 1
  copied = 0
  implicit_array = 2
  do i = 1, 6
    call smooth(copied)
  end do
  !$omp target enter data map(to: resident)
  !$omp target ! finding: serial-loop
  do i = 1, 1024
    resident(i) = resident(i) * implicit_array(mod(i, 512) + 1)
  end do
  !$omp end target
  !$omp target exit data map(from: resident)
end program
