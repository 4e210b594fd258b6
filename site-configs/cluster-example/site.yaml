# A site for a cluster with several compilers. Copy this directory to optimisation/<your site> and edit it.

# Scripts and settings that are not found here come from this site, with each compiler's OpenMP flag.
extends: cpu-openmp

# With no list, every Fortran file takes transmute/global.yaml. A list opts files in or out:
#
# transmute:
#   include: [physics/, gw_drag_mod]   # directories, stems, paths or globs
#   exclude: [legacy_io]
#
# One file can have hints of its own, in transmute/<its directory>/<its stem>.yaml,
# and a directory in transmute/<directory>/local.yaml.

# Fail the build if the verifier finds a race, or a change of meaning, in what is generated.
verify: error

# psybuild asks the compiler what it is, so these are right behind mpif90 and ftn too.
# The flags keep the arithmetic as it is written, so that the answers of two builds can be compared.
compilers:
  gnu: {flags: [-O2, -ffp-contract=off]}
  llvm: {flags: [-O2, -ffp-contract=off]}
  intel: {flags: [-O2, -fp-model, precise, -no-fma]}
  cce: {flags: [-O2, -hfp1]}
  nvhpc: {flags: [-O2, -Kieee, -Mnofma]}
  # A section can name a range of versions:
  #
  # cce>=15,<17: {flags: [-hipa0]}
