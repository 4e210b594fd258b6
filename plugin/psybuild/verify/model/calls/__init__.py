"""Lowers expressions and calls: inlined, from a summary, from a library's table, or with no knowledge of the callee."""
