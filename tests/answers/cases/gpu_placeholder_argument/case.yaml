# A one-element placeholder may stand for an array that is switched off.
under: [gpu-openacc gfortran, gpu-openmp gfortran]
