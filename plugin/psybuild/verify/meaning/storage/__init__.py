"""Checks a storage map, and rewrites both routines to use the same storage, so that the usual proof can compare them.

Each claim licenses one rewrite, which is made only once it is shown to keep the meaning of the text that it is made on.
An expansion is repeated on the original, a contraction is undone on the result, and a closed form is added to the
original. So nothing rests on the claim, nor on the guess of which loops it is about. `relocate.py` is the entry.
"""
