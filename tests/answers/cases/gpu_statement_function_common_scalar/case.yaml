# A statement function reads a scalar that shares a common block with the kernel's array.
under: [gpu-openmp gfortran]
flags: -O1
