"""Limits on the work for one routine. They are counts and not times, so every run gives the same verdicts."""

MAX_STATEMENTS = 30_000
MAX_PAIRS = 20_000  # of one variable's uses in one construct
MAX_IN_FLIGHT = 100  # operations at one time


class OverBudget(Exception):
    """A work limit was exceeded, so the rest of the routine is reported as not proven."""
