"""The comparison of specification parts, which is closed: a statement is either understood, or must keep its text."""
