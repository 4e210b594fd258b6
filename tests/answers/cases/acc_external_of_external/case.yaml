# A kernel can call an external that calls another.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 1
