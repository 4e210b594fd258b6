# OpenMP threads, on every loop that is proven safe and is worth them. Floating-point sums stay serial.
psykal: {api: lfric}
compilers:
  gnu: {flags: [-fopenmp]}
  llvm: {flags: [-fopenmp]}
  aocc: {flags: [-fopenmp]}
  arm: {flags: [-fopenmp]}
  flang-classic: {flags: [-fopenmp]}
  intel: {flags: [-qopenmp]}
  cce: {flags: [-homp]}
  nvhpc: {flags: [-mp]}
  nag: {flags: [-openmp]}
