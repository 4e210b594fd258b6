# A large array constructor does not overflow the stack.
