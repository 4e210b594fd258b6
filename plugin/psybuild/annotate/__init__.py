"""The route for plain Fortran: applies a file's hints through the policies, with no PSyclone."""
