# Threads follow the main thread's rounding mode as it changes and changes back, from one file to another.
under: [cpu-openmp gfortran, cpu-openmp flang]
parallel: 6
