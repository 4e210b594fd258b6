# BLAS is given one column and a length of three.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 1
link: -lblas
