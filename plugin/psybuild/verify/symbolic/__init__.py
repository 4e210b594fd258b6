"""Symbolic integer terms, and a solver for conditions on them. It knows nothing of Fortran."""
