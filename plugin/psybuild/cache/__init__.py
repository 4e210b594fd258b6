"""Knowing when a result still holds, and the store that builds share."""
