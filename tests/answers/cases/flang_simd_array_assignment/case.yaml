# The loops written for `u = 2` compile with flang.
under: [cpu-openmp flang]
parallel: 1
