"""Follows hints on plain Fortran by adding lines to its text. It proposes, and the verifier decides."""
