# A nest of two empty loops runs no iteration.
under: [gpu-openacc gfortran]
