# A loop with a two-byte counter runs all its iterations.
