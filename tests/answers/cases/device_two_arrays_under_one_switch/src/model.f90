subroutine mix(n, a, b, c, wanted)
  implicit none
  integer :: n, i, j
  real(8) :: a(n,n), b(n,n), c(n,n)
  logical :: wanted
  do j = 1, n
    do i = 1, n
      a(i,j) = sqrt(a(i,j) + i) + sqrt(a(i,j) + j) + sqrt(a(i,j))/(3 + a(i,j)**2)
    end do
  end do
  do j = 1, n
    do i = 1, n
      if (wanted) a(i,j) = sqrt(a(i,j) + i) + sqrt(b(i,j) + j) + sqrt(c(i,j))/(3 + b(i,j)**2)
    end do
  end do
end subroutine
subroutine advance(n, a, b, c, wanted)
  implicit none
  integer :: n
  real(8) :: a(n,n), b(*), c(*)
  logical :: wanted
  call mix(n, a, b, c, wanted)
end subroutine
program p
  implicit none
  real(8), allocatable :: u(:,:), v(:,:), w(:,:)
  integer :: n, step
  n = 150 + command_argument_count()
  allocate(u(n,n), v(1,1), w(1,1), source=2d0)
  do step = 1, 3
    call advance(n, u, v, w, .false.)
  end do
  print *, sum(u)
end program
