module steps
  implicit none
  real(8), allocatable :: u(:,:,:)
contains
  subroutine on_host(n, a, b)
    integer :: n, j
    real(8) :: a(:,:), b(n,n)
    do j = 2, n
      a(1,j) = a(1,j-1)/2 + b(2,j)
    end do
  end subroutine
  subroutine kernel_on_section(n, a, b)
    integer :: n, i, j
    real(8) :: a(:,:), b(n,n)
    do j = 1, n
      do i = 1, n
        a(i,j) = sqrt(a(i,j) + i) + sqrt(b(i,j) + j) + sqrt(a(i,j))/(3 + b(i,j)**2)
      end do
    end do
  end subroutine
  subroutine kernel_on_other(n, a, b)
    integer :: n, i, j
    real(8) :: a(:,:), b(n,n)
    do j = 1, n
      do i = 1, n
        b(i,j) = sqrt(b(i,j) + i) + sqrt(b(i,j) + j) + sqrt(b(i,j))/(3 + b(i,j)**2)
      end do
    end do
    print *, a(3,3)
  end subroutine
  subroutine by_module(a)
    real(8) :: a(:,:)
    a(2,2) = a(2,2) + 5
    print *, sum(u(:,:,1))
  end subroutine
  subroutine element(x)
    real(8) :: x
    x = x + 7
    print *, sum(u(:,:,1))
  end subroutine
end module
program p
  use steps
  implicit none
  integer :: i, j, k, n, step, old, new
  n = 150 + command_argument_count()
  allocate(u(n,n,2), source=2d0)
  old = 1
  new = 2
  do step = 1, 15
    do k = 1, 2
      do j = 1, n
        do i = 1, n
          u(i,j,k) = sqrt(u(i,j,k) + i) + sqrt(u(i,j,k) + j) + sqrt(u(i,j,k) + k)/(3 + u(i,j,k)**2)
        end do
      end do
    end do
    if (step == 2) call on_host(n, u(1:n,1:n,new), u(1,1,old))
    if (step == 4) call kernel_on_section(n, u(1:n,1:n,new), u(1,1,old))
    if (step == 6) call kernel_on_other(n, u(1:n,1:n,new), u(1,1,new))
    if (step == 8) call by_module(u(1:n:2,:,new))
    if (step == 10) call element(u(4,4,new))
    print *, sum(u)
  end do
end program
