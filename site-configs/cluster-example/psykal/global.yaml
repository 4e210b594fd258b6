# Set constants in the halo too, which saves an exchange.
- at: {builtins: setval_c}
  hints: [{redundant: 1}]

# Colour the loops whose cells share values, and thread them all.
- at: invokes
  hints: [colour, parallel]

# Sums stay serial, so the answers do not depend on the number of threads. This would thread them:
#
# - at: builtins
#   hints: [{reductions: {reproducible: true}}]
