"""Lines that `measure` and `tune` add to generated Fortran, whichever route it took, after it has been verified.

instrument one file from start to end
probed     the file, with its slots and its edits
timers     the time of loops, threads, kernels and transfers
order      parallel loops that run backwards
claims     promises and facts, checked as the model runs
nests      the loops as tuning sees them
counters.f90, checks.f90   the routines that the added lines call, which each file gets its own copy of
"""
