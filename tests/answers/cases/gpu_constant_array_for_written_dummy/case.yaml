# A parameter array is given for a dummy that is written under a switch.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 1
