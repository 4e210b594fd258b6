# Every form of max and min keeps the serial result, wherever a NaN or a zero of either sign stands.
under: [cpu-openmp gfortran, cpu-openmp gfortran-current, cpu-openmp flang]
parallel: 80
