"""Compilers' optimisation records, condensed to what they say about loops and calls."""
