# A literal is given for a dummy that is reduced under a switch.
under: [gpu-openacc gfortran, cpu-openmp gfortran]
flags: -O1
parallel: 1
