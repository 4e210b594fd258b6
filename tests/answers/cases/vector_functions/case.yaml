# exp, log and pow give the plain build's bits in loops, array assignments, nests and inlined functions.
under: [cpu-openmp gfortran, cpu-openmp gfortran-current, cpu-openmp flang]
flags: -O3
parallel: 5
