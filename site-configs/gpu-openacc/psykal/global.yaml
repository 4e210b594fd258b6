- at: invokes
  hints: [colour, {offload: acc}]
