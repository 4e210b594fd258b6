# After a plain MPI_Init, only the main thread calls MPI.
flags: -O1
ranks: 1
