"""The checks on a routine's control-flow graph. Each adds its findings to a `Results`."""
