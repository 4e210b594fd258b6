program m
  implicit none
  include 'mpif-constants.h'
  include 'mpif-config.h'
  include 'mpif-handles.h'     ! the parts of Open MPI's mpif.h that flang can read
  include 'mpif-sentinels.h'
  integer, parameter :: n = 20000
  real(8) :: b(n), edge(2), probe
  integer :: i, step, ierr
  call MPI_Init(ierr)
  b = 2
  edge = 0
  probe = 0
  do step = 1, 10
    do i = 1, n
      edge(1) = sqrt(b(i) + i)
      edge(2) = exp(-b(i)) + sin(b(i))
      b(i) = edge(1) + edge(2)
    end do
    call MPI_Bcast(edge, 2, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, ierr)
    do i = 1, n
      b(i) = b(i) / 2 + sqrt(b(i) + 3) + cos(b(i))
      if (i == 400) probe = b(i)
    end do
    call MPI_Allreduce(MPI_IN_PLACE, probe, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
  end do
  print '(4f14.5)', edge, probe, b(n)
  call MPI_Finalize(ierr)
end program
