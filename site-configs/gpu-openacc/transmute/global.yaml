- at: routines
  hints: [preserve, resolve_imports, expand, proven, {offload: acc}, collapse, asynchronous]
