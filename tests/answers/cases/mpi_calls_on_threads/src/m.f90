program m
  use mpi
  implicit none
  integer, parameter :: n = 200000
  real(8) :: a(n), stamp(n)
  integer :: i, ierr
  call MPI_Init(ierr)
  do i = 1, n
    a(i) = sqrt(real(i, 8))
    stamp(i) = MPI_Wtime()
  end do
  print '(f14.3, l2)', a(n), stamp(n) >= 0
  a(n) = -1
  do i = 1, n
    if (a(i) < 0) call MPI_Abort(MPI_COMM_WORLD, 1, ierr)
    a(i) = log(a(i) + 2) + exp(-a(i))
  end do
  print '(f14.3)', a(n)
  call MPI_Finalize(ierr)
end program
