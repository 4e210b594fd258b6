# What is added compiles where a variable is named `max`.
under: [cpu-openmp gfortran, cpu-openmp flang]
