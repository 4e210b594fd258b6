# A large equivalenced local does not overflow a thread's stack.
flags: -O0
