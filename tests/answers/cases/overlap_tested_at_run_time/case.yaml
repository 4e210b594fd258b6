# Arguments that share storage give the serial answers, and the same loops still fork for those that do not.
under: [cpu-openmp gfortran, cpu-openmp gfortran-current, cpu-openmp flang]
flags: -O0 -g
parallel: 9
