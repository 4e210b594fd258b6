# A kernel's max and min give the serial result with NaNs, infinities and zeros of either sign.
under: [gpu-openacc gfortran, gpu-openmp gfortran, gpu-openmp flang]
flags: -O0
parallel: 30
