# MPI is given one column and a count of three.
under: [gpu-openmp gfortran]
flags: -O1
ranks: 2
parallel: 1
