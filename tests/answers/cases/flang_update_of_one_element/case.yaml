# One element that the host prints between kernels is current.
under: [gpu-openmp flang]
flags: -O1
parallel: 1
