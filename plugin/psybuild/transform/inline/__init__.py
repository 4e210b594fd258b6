"""Inlining: a call gives way to its callee's statements. `inline.py` is the entry.

These modules refuse what could not be written, or would not compile. Whether the result means the same is for the
verifier to say, in `verify/meaning/inlining/`.
"""
