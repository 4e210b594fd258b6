"""The gate, `psybuild diff`: what changed between two reports."""
