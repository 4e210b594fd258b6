"""Joining psybuild's records, compiler remarks and profiles into one verdict for each loop."""
