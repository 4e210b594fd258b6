# A loop that joins strings of run-time length does not overflow the stack.
under: [cpu-openmp flang]
