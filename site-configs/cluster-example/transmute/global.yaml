# Thread the outermost loop of each nest that is proven safe and is worth it.
- include: cpu-openmp

# A rule can be for some compilers or sites alone. Hints add up, and of two values for one hint the later wins.
- at: {loops: [k, jk], depth: 1}
  skip: kernels
  when: {compiler: [gnu>=12, llvm]}
  hints: [{collapse: 2}]

- at: {loops: [k, jk], depth: 1}
  skip: kernels
  when: {compiler: cce}
  hints: [{parallel: "dynamic,4"}]

# Where you know more than the source shows, promise it. The report lists each promise beside its loop.
#
# - at: {loops: i, routine: scatter_to_columns}
#   hints: [{assume_independent: theta}, {assume_pure: qsat}]
#   required: true   # fail the build if a hint of this rule is refused
