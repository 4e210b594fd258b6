# The copy of a large section for a call does not overflow a thread's stack.
