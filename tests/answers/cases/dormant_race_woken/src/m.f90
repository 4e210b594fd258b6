program m
  implicit none
  integer, parameter :: n = 100000
  integer :: level(n), i
  level(1) = 1
  !$omp parallel do
  do i = 2, n
    level(i) = level(i - 1) + 1
  end do
  print *, level(n)
end program
