# A large equivalenced local under a bare SAVE stays off the stack.
