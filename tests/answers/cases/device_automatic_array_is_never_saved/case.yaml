# Neither a `save` with no list nor a flag keeps an automatic array, so its copy on the device must end with the call.
under: [gpu-openmp gfortran]
flags: -O0 -fno-automatic
parallel: 12
