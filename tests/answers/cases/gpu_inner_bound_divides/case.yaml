# An inner bound divides by the outer loop's trip count, which may be 0.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 1
