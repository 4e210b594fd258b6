"""The checks. Each takes a graph and yields findings."""
