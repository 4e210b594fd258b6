transmute:
  # Only these go through PSyclone. Add a file here when you write a script for it.
  include:
    - ice.f
# The independent check of the generated code: off, warn or error.
verify: warn
compilers:
  gnu: {flags: [-fopenmp]}
  llvm: {flags: [-fopenmp]}
  intel: {flags: [-qopenmp]}
  nvhpc: {flags: [-mp]}
  cce: {flags: [-homp]}
  nag: {flags: [-openmp]}
