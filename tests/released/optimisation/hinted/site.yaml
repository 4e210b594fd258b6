extends: cpu-openmp
verify: error
compilers:
  gnu>=9: {flags: [-O2]}
