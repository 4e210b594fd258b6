# Placeholders, undefined pointers, overlapping and carved arguments, short declarations and overlaid common blocks.
under: [gpu-openacc gfortran, gpu-openmp gfortran, gpu-openmp flang]
flags: -O1
parallel: 30
