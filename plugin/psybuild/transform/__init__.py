"""Transformations from tree to tree, one a file. They make a change; the verifier judges it.

A transformation takes a `Source` and the nodes to work on, and returns an `Edit` or raises `Refusal`. Applying the edit
gives a `Result`: the new tree, where each old node went, and where storage lives now.
"""
