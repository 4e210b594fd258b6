"""A light reading of Fortran: enough to find loops, their directives and their arrays in any source."""
