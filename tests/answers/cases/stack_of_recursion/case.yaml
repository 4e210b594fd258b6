# A callee that recurses deeply does not overflow a thread's stack.
flags: -O0
stack: unlimited
