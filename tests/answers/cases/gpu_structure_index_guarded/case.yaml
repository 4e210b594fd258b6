# The subscript of a structure is valid only under the loop's own test.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 1
