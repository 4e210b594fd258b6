"""Runs both texts on small made-up inputs, to show that a change differs. `counterexample.py` is the entry."""
