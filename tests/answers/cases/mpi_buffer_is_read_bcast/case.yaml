# MPI_Bcast sends the values that a loop's last iteration left.
flags: -O1
ranks: 1
