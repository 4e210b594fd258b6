"""Data-sharing clauses: private copies that are read unset, values that are lost with them, and wrong reductions."""
