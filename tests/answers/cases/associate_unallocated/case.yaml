# A component that is not allocated is left alone.
under: [gpu-openmp gfortran]
flags: -O1 -fcheck=all
