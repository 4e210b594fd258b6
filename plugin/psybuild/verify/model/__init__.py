"""What a routine does: its names, callees and values, lowered to one control-flow graph of accesses."""
