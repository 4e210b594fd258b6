# No copy from the device overwrites a halo that MPI is receiving.
under: [gpu-openmp flang, gpu-openacc gfortran]
flags: -O1
