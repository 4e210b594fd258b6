# A statement function indexes a parameter array.
under: [gpu-openacc gfortran]
flags: -O1
