# Under Fortran 95, in fixed form, and with variables named as intrinsics, what is written compiles.
under: [gpu-openacc gfortran, gpu-openmp gfortran]
flags: -O1 -std=f95
parallel: 8
