"""Transformations from tree to tree, one a file. They make a change; the verifier judges it."""
