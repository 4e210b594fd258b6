# A local array that a flag zeroes is zero on the device too.
under: [gpu-openacc gfortran, gpu-openmp gfortran]
flags: -O2 -finit-local-zero
