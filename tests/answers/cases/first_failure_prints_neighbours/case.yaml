# An error message prints values that no later iteration has changed.
