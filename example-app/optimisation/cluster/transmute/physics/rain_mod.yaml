# Rain falls level by level, so the threads share out each level's rows, and stay together all the way down.
- at: {loops: j}
  hints: [parallel, region, asynchronous]
  required: true
