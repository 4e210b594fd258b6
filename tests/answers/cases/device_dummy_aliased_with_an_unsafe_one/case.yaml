# An array leaves the device for a call whose dummy for it may, at another call, be one that has to leave.
under: [gpu-openmp gfortran, gpu-openacc gfortran]
flags: -O0
parallel: 3
