# A kernel can pass an optional scalar by a keyword of the same name.
under: [gpu-openacc gfortran]
parallel: 1
