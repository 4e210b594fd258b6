program p
  implicit none
  real(8), allocatable :: u(:,:)
  integer :: i, j, n, step
  n = 150 + command_argument_count()
  allocate(u(n,n), source=2d0)
  do step = 1, 3
    do j = 1, n
      do i = 1, n
        u(i,j) = sqrt(u(i,j) + i) + sqrt(u(i,j) + j) + sqrt(u(i,j))/(3 + u(i,j)**2)
      end do
    end do
    do j = 1, n - 1
      do i = 1, n
        u(i,j) = u(i + 1,j)/2 + u(i,j)/3
      end do
    end do
  end do
  print *, sum(u)
end program
