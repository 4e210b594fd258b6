# With no limit on the main thread's stack, a thread has a few MB. A loop whose callee has large automatic arrays there
# runs serially, and is threaded when they are small. A pure callee keeps its scratch when a flag limits the stack.
under: [cpu-openmp gfortran, cpu-openmp flang]
flags: -O2 -fstack-arrays
stack: unlimited
parallel: 2
