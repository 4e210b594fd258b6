"""A report for the terminal, a browser and code-scanning services."""
