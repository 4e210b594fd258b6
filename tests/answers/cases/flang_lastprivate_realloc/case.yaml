# An allocatable that each iteration reallocates keeps its last value.
under: [cpu-openmp flang]
flags: -O1
