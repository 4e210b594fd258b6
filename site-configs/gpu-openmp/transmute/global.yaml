- at: routines
  skip: kernels  # the PSy layer runs them in parallel
  hints: [proven, {offload: omp}, collapse, asynchronous]
