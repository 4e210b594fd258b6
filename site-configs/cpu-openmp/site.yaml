# OpenMP threads, on every loop that is proven safe. Sums stay serial, so the answers do not change by a bit.
psykal: {api: lfric}
compilers:
  gnu: {flags: [-fopenmp]}
  llvm: {flags: [-fopenmp]}
  intel: {flags: [-qopenmp]}
  cce: {flags: [-homp]}
  nvhpc: {flags: [-mp]}
  nag: {flags: [-openmp]}
