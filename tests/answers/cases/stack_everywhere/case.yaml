# Nothing overflows a 2 MB stack or loses its value: locals of pure routines and blocks, initialised structures, strings
# and temporaries. A loop may call a routine whose large scratch is set before it is read, and not one that keeps a table.
under: [cpu-openmp gfortran, gpu-openacc gfortran]
stack: 2048
parallel: 1
