# An error flag that any iteration may set is kept.
