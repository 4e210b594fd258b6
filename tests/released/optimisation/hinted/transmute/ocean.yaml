- at: {loops: k, writes: [salt]}
  hints: [{parallel: {schedule: "dynamic,4"}}, {private: [work]}]
  required: true
- at: {loops: j}
  hints: [parallel, {assume_independent: salt}]
- at: {loops: i}
  hints: [parallel, reductions]
  when: {compiler: gnu}
