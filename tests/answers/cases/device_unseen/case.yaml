# Unseen code uses and reallocates module data, calls routines that have kernels, and keeps and hands back addresses.
under: [gpu-openacc gfortran, gpu-openmp gfortran, gpu-openmp flang]
flags: -O1
parallel: 20
