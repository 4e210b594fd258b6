"""Transformations that move a variable's values elsewhere. Each says where in the storage map of its edit."""
