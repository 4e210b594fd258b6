# A host loop between kernels that runs one element past a column of an allocatable sends that element too.
under: [gpu-openacc gfortran]
flags: -O0
parallel: 3
