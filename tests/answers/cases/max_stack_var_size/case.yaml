# A scratch array that a flag makes static is not shared between threads.
flags: -O2 -fmax-stack-var-size=1024
