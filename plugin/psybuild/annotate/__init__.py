"""Applies hints to plain Fortran by adding lines to its text. It proposes directives, and the verifier checks them."""
