# Each form that is written for a device compiles, runs and gives the serial answers.
under: [gpu-openacc gfortran, gpu-openmp gfortran, gpu-openmp flang]
flags: -O1 -std=f2018
parallel: 80
