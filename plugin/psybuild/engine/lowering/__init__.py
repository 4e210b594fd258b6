"""Follows hints on PSyclone's tree: for PSy layers, plans with a Python step, and the bare `psyclone` command.

Each change is first tried on a copy and shown to the verifier. `plan.py` is the entry.
"""
