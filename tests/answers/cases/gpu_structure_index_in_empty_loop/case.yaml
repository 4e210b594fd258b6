# An empty loop names an element of an empty array of structures.
under: [gpu-openacc gfortran]
flags: -O1 -fcheck=all
parallel: 1
