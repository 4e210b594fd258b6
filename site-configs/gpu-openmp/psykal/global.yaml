- at: invokes
  hints: [colour, {offload: omp}]
