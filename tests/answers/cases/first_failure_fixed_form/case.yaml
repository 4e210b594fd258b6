# Of several checks that fail in several iterations, the first is the one that speaks, with its own values.
under: [cpu-openmp gfortran, cpu-openmp flang]
status: 3
parallel: 2
