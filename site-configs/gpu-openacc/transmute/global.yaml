- at: routines
  hints: [preserve]

- at: routines
  skip: kernels  # the PSy layer runs them in parallel
  hints: [resolve_imports, proven, expand, {offload: acc}, collapse, asynchronous]
