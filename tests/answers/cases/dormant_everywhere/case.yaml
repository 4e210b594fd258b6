# The source's own directives, `!$` lines and `_OPENMP` branches stay asleep: in an included file, in fixed form, in a
# file that the site excludes and in one that psybuild cannot read. The loop under them is still threaded or offloaded.
under: [cpu-openmp gfortran, gpu-openacc gfortran, cpu-openmp flang]
parallel: 1
