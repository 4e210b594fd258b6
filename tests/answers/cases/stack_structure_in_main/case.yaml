# A large structure in the main program does not overflow the stack.
