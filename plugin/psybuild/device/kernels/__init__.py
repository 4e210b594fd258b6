"""Finds the loops of one file that are right as kernels. Whether they pay is for `planning/` to say.

The search and the proof are those of `threads/`. This adds what a device cannot run, and the data that must be mapped.
"""
