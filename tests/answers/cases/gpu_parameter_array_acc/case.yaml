# A kernel can read a local parameter array.
under: [gpu-openacc gfortran]
parallel: 1
