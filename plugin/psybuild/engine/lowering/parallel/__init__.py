"""Threads and devices: the directives, the regions that they share, and their waits."""
