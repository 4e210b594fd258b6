"""Accesses by array section along a routine's paths, and the summary of a procedure that comes of them."""
