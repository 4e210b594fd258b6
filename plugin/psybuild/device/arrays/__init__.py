"""Arrays as a directive sees them: the names that reach them, the parts that they stand for, and when they exist."""
