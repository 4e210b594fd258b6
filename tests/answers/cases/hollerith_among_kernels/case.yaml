# A statement with a Hollerith argument is not written anew, as that would make a string of it.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 3
