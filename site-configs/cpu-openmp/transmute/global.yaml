- at: routines
  hints: [preserve, resolve_imports, proven, parallel, region, asynchronous]
