# A dummy declares a fixed maximum, and its argument is allocated smaller.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 1
