# OpenACC, on every loop that is proven safe. Add your compiler's flags for the device in a site that extends this.
psykal: {api: lfric}
compilers:
  gnu: {flags: [-fopenacc]}
  cce: {flags: [-hacc]}
  nvhpc: {flags: [-acc]}
