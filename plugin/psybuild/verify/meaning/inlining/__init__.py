"""Proves an inlining by undoing it. `fold.py` is the entry.

The lines that are claimed to stand for a call must be the callee's statements, one for one, with each name meaning what
it meant there and each dummy replaced as argument association has it. They are then folded back into the call, and the
routine must be its original. So nothing rests on the claim, and the work grows only with the length of the text.
"""
