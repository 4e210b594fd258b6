"""Lowers a file so that lines can go anywhere, and all that works on whole arrays is loops.

`passes` chooses what each transformation is tried on, and `driver` keeps what the verifier proves. Where nothing is
added in the end, the user's own lines are put back.
"""
