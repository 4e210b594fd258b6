# A change to a module array by a routine that C calls back is kept.
under: [gpu-openacc gfortran, gpu-openmp flang]
