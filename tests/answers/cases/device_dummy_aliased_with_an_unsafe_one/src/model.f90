subroutine show(n, a, b)
  implicit none
  integer :: n, i, j, above
  real(8) :: a(n,n), b(n,n)
  do j = 1, n
    print *, a(1,j) + b(1,j)
  end do
  above = 0
  do j = 1, n
    do i = 1, n
      if (b(i,j) > 2) above = above + 1
    end do
  end do
  print *, above
end subroutine
program p
  implicit none
  real(8), allocatable :: u(:,:), pool(:)
  integer :: i, j, n, step
  n = 150 + command_argument_count()
  allocate(u(n,n), pool(2*n*n), source=2d0)
  do step = 1, 3
    do j = 1, n
      do i = 1, n
        u(i,j) = sqrt(u(i,j) + i) + sqrt(u(i,j) + j) + sqrt(u(i,j))/(3 + u(i,j)**2)
      end do
    end do
    if (step == 1) then
      call show(n, u, u)
    else
      call show(n, u, pool(1 + step*n))
    end if
  end do
  print *, sum(u)
end program
