# An undefined pointer that is never used is never mapped.
under: [gpu-openacc gfortran, gpu-openmp gfortran]
