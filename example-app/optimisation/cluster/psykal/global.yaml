- at: {builtins: setval_c}
  hints: [{redundant: 1}]
- at: invokes
  hints: [colour, parallel, region]
