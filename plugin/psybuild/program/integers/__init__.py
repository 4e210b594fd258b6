"""Integer arithmetic with no knowledge of names: the constant folder, and linear forms."""
