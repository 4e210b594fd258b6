! A device routine reads a scalar that only the host has set.
module physics
  real :: gain = 1
  !$omp declare target(gain)
contains
  real function scaled(x)
    !$omp declare target
    real, intent(in) :: x
    scaled = gain * x
  end function
end module
program m
  use physics
  real :: a(1000)
  integer :: i
  gain = 5   ! the device's copy is still 1
  !$omp target teams distribute parallel do map(from: a)
  do i = 1, 1000
    a(i) = scaled(real(i))
  end do
  print *, a(1000)
end program
