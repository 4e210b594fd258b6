"""Arrays: their sections and bounds, how they are passed, which may overlap, and what they put on the stack."""
