- at: routines
  skip: kernels  # the PSy layer runs them in parallel
  hints: [proven, {offload: acc}, collapse, asynchronous]
