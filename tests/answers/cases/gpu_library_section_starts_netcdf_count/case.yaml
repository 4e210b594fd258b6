# NetCDF is given one column and a count of three.
under: [gpu-openacc gfortran]
flags: -O1 -I/usr/include
parallel: 1
link: -lnetcdff
