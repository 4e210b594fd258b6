# What a library's kernel writes survives the call from another target.
under: [gpu-openacc gfortran, gpu-openmp gfortran]
flags: -O0
