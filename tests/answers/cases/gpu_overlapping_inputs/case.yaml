# Two read-only arguments may overlap.
under: [gpu-openacc gfortran, gpu-openmp gfortran, gpu-openmp flang]
