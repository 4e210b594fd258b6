"""Compares the directives of a routine with those of its original."""
