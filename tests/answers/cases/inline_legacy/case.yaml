# So do old externals, between fixed and free form: with labels, formats, common blocks and other implicit types.
under: [cpu-openmp gfortran, gpu-openmp gfortran]
flags: -O0
parallel: 1
