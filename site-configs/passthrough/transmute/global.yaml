- at: routines
  hints: [preserve]
