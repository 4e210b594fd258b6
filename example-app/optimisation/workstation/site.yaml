# A multi-core desktop, in plain PSyclone scripts.
transmute:
  include: [physics/, diagnostics/]
  exclude: [surface_mod]  # it has its own OpenMP
psykal: {api: lfric}
psyad:
  tl_mix_mod: {active: [tracer, mixing, flux]}
python_path: [lib]
compilers:
  # Without fused multiply-adds, the checksum does not depend on the optimisation level.
  gnu: {flags: [-O3, -fopenmp, -ffp-contract=off]}
  llvm: {flags: [-O3, -fopenmp, -ffp-contract=off]}
