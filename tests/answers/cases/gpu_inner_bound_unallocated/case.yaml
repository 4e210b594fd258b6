# An inner bound lies in an array that is unallocated while the outer loop is empty.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 1
