# A cluster node, in hints.
transmute:
  include: [radiation_mod, condensation_mod, mix_mod, rain_mod]
psykal: {api: lfric}
compilers:
  gnu: {flags: [-O2, -fopenmp, -ffp-contract=off]}
  llvm: {flags: [-O2, -fopenmp, -ffp-contract=off]}
