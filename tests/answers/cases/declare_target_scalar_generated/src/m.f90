module physics
  implicit none
  real(8) :: gain = 1
  !$omp declare target(gain)
end module
program m
  use physics
  implicit none
  integer, parameter :: n = 20000
  real(8) :: a(n)
  integer :: i, step
  a = 1
  do step = 1, 10
    gain = step
    do i = 1, n
      a(i) = gain * sqrt(a(i) + i) + sin(a(i))
    end do
  end do
  print '(2f14.5)', a(1), a(n)
end program
