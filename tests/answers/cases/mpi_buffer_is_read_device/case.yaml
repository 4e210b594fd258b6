# MPI_Bcast and an in-place MPI_Allreduce read what a kernel left.
under: [gpu-openmp flang]
flags: -O1
ranks: 1
