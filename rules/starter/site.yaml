# OpenMP threads on every loop that is proven safe and is worth them, with each compiler's flag.
extends: cpu-openmp

# The independent check of the code that is compiled: off, warn or error.
verify: warn

# To leave files alone, name their directories, stems, paths or globs:
#
# transmute:
#   exclude: [legacy_io]
