# A kernel whose switch is off maps no two empty sections.
under: [gpu-openacc gfortran, gpu-openmp gfortran]
flags: -O0
parallel: 3
