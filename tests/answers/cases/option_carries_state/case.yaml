# An array that carries a recurrence under one option keeps it.
