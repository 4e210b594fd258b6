"""Transformations of statements on whole arrays."""
