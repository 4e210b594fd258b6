# A dummy declares one level more than its argument was allocated with.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 1
