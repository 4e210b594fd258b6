# A host loop between kernels that reads an element and the next, past the end of a column, fetches that one too.
under: [gpu-openacc gfortran]
flags: -O0
parallel: 3
