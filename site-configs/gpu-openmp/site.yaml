# OpenMP offload, on every loop that is proven safe. Add your compiler's flags for the device in a site that extends this.
psykal: {api: lfric}
compilers:
  gnu: {flags: [-fopenmp]}
  llvm: {flags: [-fopenmp]}
  aocc: {flags: [-fopenmp]}
  flang-classic: {flags: [-fopenmp]}
  intel: {flags: [-qopenmp]}
  ifx: {flags: [-fopenmp-targets=spir64]}
  cce: {flags: [-homp]}
  nvhpc: {flags: [-mp=gpu]}
