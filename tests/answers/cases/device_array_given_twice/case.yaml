# A callee is given a section or an element of an array, and also uses the array by another name, on the host or in a kernel.
under: [gpu-openacc gfortran, gpu-openmp gfortran]
flags: -O0
parallel: 15
