"""Every number of the cost models for threads and devices. They decide how fast a program runs, never what it computes.

Work is counted in rough operations, where an addition is one. No number here was fitted to timings: each is a
judgement, unless it names a source. The threads' numbers were checked together, on two cores, against the codes in
"Threaded models" of docs/performance.md. The device's have not been calibrated on a GPU.
"""

# The work of an expression. Any other operator, intrinsic or array element counts as one.
DIVISION_WORK = 4
SQUARE_ROOT_WORK = 8
MATHS_FUNCTION_WORK = 40  # `exp`, `sin` and the others that the maths library computes
REAL_POWER_WORK = 60  # a logarithm and an exponential
UNSEEN_CALL_WORK = 256.0  # a procedure whose source is not in the build
RECURSIVE_CALL_WORK = 1_000.0  # a routine's call of itself
ARRAY_ELEMENT_WORK = 2  # the load and the store for each element of an array assignment
PRIVATE_COPY_WORK_PER_BYTE = 0.5  # copying a private array in or out

# Trip counts.
FEW_TRIPS = 5  # too few to start threads for; models' loops over fields or directions have 2 to 5
SHORT_TRIPS = 32  # fewer leave many of a node's threads idle
NOMINAL_TRIPS = 100  # stands for a count that is known only at run time, when terms are compared
UNKNOWN_TRIPS = 8  # stands for a count that cannot be expressed before its loop
SMALL_RUN_TRIPS = 10  # a length that a model may well be run with, so that a size guard may well fail
NEGLIGIBLE_TRIPS = 4  # `n + 4` iterations count as `n`
TRIANGULAR_SHARE = 0.5  # of its longest trip count, that a triangular loop runs on average (the triangle's area)

# How much of an estimate is kept. A summary is coarse, so that editing a callee's arithmetic seldom reruns its callers.
MAX_WORK_TERMS = 6
MAX_GUARD_TERMS = 4  # in a size guard, which is evaluated at run time
SUMMARY_WORK_STEP = 4.0  # a summary's counts are rounded to powers of this
LEAST_SUMMARY_WORK = 16.0
NEGLIGIBLE_TERM_RATIO = 50  # a summary drops a term that is this many times smaller than its largest

# Inlining.
MAX_INLINED_STATEMENTS = 2000  # that one routine may gain: nested calls can multiply its length at each depth
MAX_INLINED_BYTES = 1 << 18  # of fixed-size locals that one routine may gain, as each call brings its own
MAX_RECURSIVE_INLINED_BYTES = 256  # the same for a recursive routine, which has them at each depth

# Threads.
FORK_WORK = 40_000  # pays for a fork, a join, and moving the data between caches
ARRAY_FORK_WORK = 4 * FORK_WORK  # for an array assignment, whose neighbours often stay serial with the same data
BARRIER_WORK = FORK_WORK / 4  # pays for the barrier that each further loop adds to a region
CALLEE_MAY_FORK_WORK = FORK_WORK / 4  # a callee with more may fork; under FORK_WORK, as its summary is rounded
HEAVY_ITERATION_WORK = 25 * FORK_WORK  # one such iteration has enough work for threads of its own
HEAVY_ITERATION_DEPTH = 3  # and so has one that holds a nest this deep, of lengths known only at run time
MAX_COLLAPSE = 3  # loops that are collapsed with no hint

# Schedules and vectors.
CYCLIC_ITERATION_WORK = FORK_WORK / 10  # a triangular loop deals out iterations of this much work one at a time
CYCLIC_CHUNK = 8  # and lighter ones this many at a time
CHUNK_WORK = 8_000  # makes the cost of starting a chunk negligible
MAX_REDUCED_ELEMENTS = 4096  # of an array in a reduction, of which each thread starts and adds up a copy
MAX_LANE_PRIVATE_BYTES = 1024  # of a scratch array that is private to each vector lane

# Devices. A launch has no cost of its own: LAUNCH_TRIPS stands for it.
LAUNCH_TRIPS = 256  # a loop with fewer iterations is not worth a launch for its own sake
TRANSFER_WORK = 4  # what the host does in the time that it takes to transfer one element
DEVICE_NOMINAL_TRIPS = 1000  # stands for a trip count or an extent that is known only at run time
MAX_DEVICE_PRIVATE_BYTES = 16_384  # of private arrays, for each of a device's many threads
