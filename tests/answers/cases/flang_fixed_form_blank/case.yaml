# A fixed-form loop with a blank inside a number still compiles.
under: [cpu-openmp flang]
