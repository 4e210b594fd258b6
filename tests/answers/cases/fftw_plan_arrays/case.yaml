# An FFTW plan works on the current values of the arrays that it was made with.
under: [gpu-openmp flang]
flags: -O1
link: -lfftw3
