"""Checks of a site and its kernels that need no transformation."""
