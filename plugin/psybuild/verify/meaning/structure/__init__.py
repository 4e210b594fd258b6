"""Matches what psybuild's own edits add to a routine by its structure, which costs far less than a proof.

copies.py        takes serial copies of loops out of a proposal, before anything else sees it
declarations.py  accepts added declarations of new names
scaffolding.py   removes directives, second versions, associate names and helper variables
matching.py      puts the original's statement back for the loops that stand in for it, and leaves the rest to the proof

An added condition or helper is taken not to fault. That is why text from any other tool goes straight to the proof.
"""
