"""Whether generated Fortran still means what its original did."""
