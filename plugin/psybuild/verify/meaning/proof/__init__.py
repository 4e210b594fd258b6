"""Proves, for all inputs, that a change runs the same assignments on the same values. `equivalence.py` is the entry."""
