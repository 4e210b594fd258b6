# preserve and resolve_imports matter only where a site's further hints send a file through PSyclone.
- at: routines
  hints: [preserve]

- at: routines
  skip: kernels  # the PSy layer runs them in parallel
  hints: [resolve_imports, proven, parallel, region, asynchronous]
