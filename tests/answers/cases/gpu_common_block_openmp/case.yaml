# A kernel can use two arrays of one common block.
under: [gpu-openmp gfortran]
