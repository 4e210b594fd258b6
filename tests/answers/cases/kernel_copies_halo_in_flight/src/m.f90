program m
  implicit none
  integer, parameter :: n = 128, double = 1, world = 0
  real(8) :: a(n, 0:n), b(n, n)
  integer :: i, j, step, ierr, request, status(6)
  a = 1
  b = 2
  do step = 1, 10
    call MPI_Irecv(a(:, 0), n, double, 0, 0, world, request, ierr)
    do j = 1, n   ! the interior, while the halo a(:, 0) is on its way
      do i = 1, n
        a(i, j) = sqrt(b(i, j) + i) + exp(-a(i, j)) + sin(b(i, j))
      end do
    end do
    call MPI_Wait(request, status, ierr)
    do j = 1, n
      do i = 1, n
        b(i, j) = b(i, j) / 2 + sqrt(a(i, j - 1) + 3) + cos(a(i, j))
      end do
    end do
  end do
  print '(2f14.5)', b(1, 1), b(n, n)
end program
