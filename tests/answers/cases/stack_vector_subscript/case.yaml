# The copy of a large gathered array for a call stays off the stack.
