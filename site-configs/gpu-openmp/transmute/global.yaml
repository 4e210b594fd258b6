- at: routines
  hints: [preserve, resolve_imports, expand, proven, {offload: omp}, collapse, asynchronous]
