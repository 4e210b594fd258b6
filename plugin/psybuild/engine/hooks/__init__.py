"""Every patch of PSyclone, and every use of a name that it does not promise to keep.

`features.py` lists what each feature needs. Those needs are probed at start-up, and a feature that does not fit the
installed PSyclone is left out, with a notice. None of them changes the Fortran that a script gives.
The patches that are for speed alone are in `engine/accelerate`, behind a stricter gate.
"""
