# An associate name for a section counts from 1, even if the section is all of an array whose bounds start elsewhere.
under: [gpu-openacc gfortran, cpu-openmp gfortran]
parallel: 9
