- include: cpu-openmp

# Paste the hints that psybuild report offers below. This one threads floating-point sums too,
# whose last bits then vary with the number of threads:
#
# - {at: routines, hints: [reductions]}
