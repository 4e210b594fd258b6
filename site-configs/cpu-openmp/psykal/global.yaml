- at: invokes
  hints: [colour, parallel]
