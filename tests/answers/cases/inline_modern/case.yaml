# Inlined calls keep their answers, with every kind of argument, and their loops still get threads or a device.
under: [cpu-openmp gfortran, cpu-openmp flang, gpu-openacc gfortran]
flags: -O0
parallel: 1
