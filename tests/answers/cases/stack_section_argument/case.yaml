# The copy of a large section for a call stays off the stack.
