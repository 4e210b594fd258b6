# A Hollerith constant may be the first item of an output list.
under: [gpu-openacc gfortran]
flags: -O1
