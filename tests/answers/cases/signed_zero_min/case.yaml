# The minimum of 0 and -0 is the first of them.
under: [gpu-openmp flang, cpu-openmp flang]
