# A library that keeps a pointer to a `target` field sees its current values.
under: [gpu-openacc gfortran, gpu-openmp flang]
