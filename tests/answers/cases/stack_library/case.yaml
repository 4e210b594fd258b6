# A large local does not overflow the stack when the main program is unseen.
under: [cpu-openmp gfortran, gpu-openacc gfortran, gpu-openmp gfortran]
