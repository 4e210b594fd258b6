# A kernel can ask whether an optional scalar is present.
under: [gpu-openacc gfortran, gpu-openmp gfortran, gpu-openmp flang]
