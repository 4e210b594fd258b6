# A kernel's callee can read a module's parameter array.
under: [gpu-openacc gfortran]
