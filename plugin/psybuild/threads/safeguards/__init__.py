"""Lines around a threaded loop that keep the serial behaviour where a proof about its iterations is not enough.

overlap    tests that arguments do not share storage; `extents` finds their addresses
extremes   runs a `max` or `min` again, serially, if a NaN or a negative zero took part; `repeating` says how
failures   lets the first iteration that fails be the one to stop the program; `stops` finds the ways to fail
modes      gives the threads the floating-point modes of the main thread
code       what all of them add, and where
"""
