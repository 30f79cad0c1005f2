! As shapes.cpp, for Fortran.
module shapes
  implicit none
  integer, parameter :: length = 64, run_count = 5
  type particle_type
    real(8) :: position(3), mass
    integer :: hit_count
  end type
  real(8), allocatable :: global_array(:)
  !$omp declare target(global_array)
contains
  subroutine mark_trace(text, number)
    character(*), intent(in) :: text
    integer, intent(in) :: number
    character(4096) :: path
    integer :: unit
    call get_environment_variable('OMPDEVICE_SIM_CALLS', path)
    open (newunit=unit, file=trim(path), position='append')
    write (unit, '(2a)') '# ', text(:merge(len(text), 0, number == run_count))
    close (unit)
  end subroutine

  subroutine add_assumed_shape(a, b)
    real(8) :: a(:), b(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, length
      a(i) = a(i) + b(i)
    end do
  end subroutine

  real(8) function multiply_assumed_shape(a, b) result(total)
    real(8) :: a(:), b(:)
    integer :: i
    total = 0
    !$omp target teams distribute parallel do reduction(+:total)
    do i = 1, length
      total = total + a(i)*b(i)
    end do
  end function
end module

program trace_shapes
  use shapes
  implicit none
  real(8), allocatable :: a(:), b(:)
  type(particle_type), allocatable :: particles(:)
  integer :: number, i

  allocate (a(length), b(length), global_array(length), source=1d0)
  allocate (particles(1000), source=particle_type(0, 1, 0))
  !$omp target enter data map(to: a, b, global_array)
  do number = 1, run_count
    call mark_trace('allocatables', number)
    !$omp target teams distribute parallel do
    do i = 1, length
      a(i) = a(i) + b(i)
    end do
  end do
  do number = 1, run_count
    call mark_trace('declare target allocatable', number)
    !$omp target teams distribute parallel do
    do i = 1, length
      a(i) = a(i) + global_array(i)
    end do
  end do
  do number = 1, run_count
    call mark_trace('assumed shape', number)
    call add_assumed_shape(a, b)
  end do
  do number = 1, run_count
    call mark_trace('assumed-shape reduction', number)
    if (multiply_assumed_shape(a, b) /= (1 + 3*run_count)*length) error stop 'wrong total'
  end do

  call mark_trace('map of derived types', run_count)
  !$omp target data map(tofrom: particles)
  do number = 1, run_count
    call mark_trace('derived types', number)
    !$omp target teams distribute parallel do
    do i = 1, length
      particles(i)%hit_count = particles(i)%hit_count + i
    end do
  end do
  call mark_trace('', 0)
  !$omp end target data
  if (any(particles(:length)%hit_count /= [(run_count*i, i=1, length)])) error stop 'wrong hit_count'
end program
