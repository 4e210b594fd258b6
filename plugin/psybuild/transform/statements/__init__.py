"""Transformations of single statements and declarations."""
