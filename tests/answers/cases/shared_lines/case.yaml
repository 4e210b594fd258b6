# Loops, updates and failures that share their lines with other statements are threaded, with the serial answers.
under: [cpu-openmp gfortran]
parallel: 4
status: 3
