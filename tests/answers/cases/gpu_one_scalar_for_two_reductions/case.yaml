# One counter is given for two dummies, of which each call adds to one.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 1
