"""The gate: what changed between two reports."""
