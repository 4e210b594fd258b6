program m
  use mpi
  implicit none
  integer, parameter :: n = 200000
  real(8) :: a(n), edge(2), sent(1)
  integer :: i, ierr, request
  call MPI_Init(ierr)
  edge = 0
  sent = 7
  do i = 1, n
    edge(1) = sqrt(real(i, 8))
    edge(2) = edge(1) + 1
    a(i) = edge(1) * edge(2)
  end do
  call MPI_Isend(sent, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, request, ierr)
  call MPI_Recv(edge, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierr)
  print '(3f14.3)', edge, a(n)
  call MPI_Finalize(ierr)
end program
