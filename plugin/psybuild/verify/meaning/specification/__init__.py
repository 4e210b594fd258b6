"""Compares specification parts. Nothing is skipped: a statement is either modelled, or must keep its text."""
