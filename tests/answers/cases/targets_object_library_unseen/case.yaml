# A loop can call an object library of the same project.
parallel: 1
