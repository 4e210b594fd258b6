# The result of a reduction over several arrays has the widest of their kinds, declared as Fortran 95 allows.
under: [gpu-openmp gfortran, gpu-openacc gfortran]
flags: -O0 -std=f95
parallel: 30
