program m
  use mpi
  implicit none
  integer, parameter :: n = 200000
  real(8) :: a(n), edge(2)
  integer :: i, ierr
  call MPI_Init(ierr)
  edge = 0
  do i = 1, n
    edge(1) = sqrt(real(i, 8))
    edge(2) = edge(1) + 1
    a(i) = edge(1) * edge(2)
  end do
  call MPI_Bcast(edge, 2, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, ierr)
  print '(3f14.3)', edge, a(n)
  call MPI_Finalize(ierr)
end program
