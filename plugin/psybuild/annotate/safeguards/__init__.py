"""Lines around a threaded loop that keep the serial behaviour where a proof about its iterations is not enough.

overlap    tests that arguments do not share storage
extremes   runs a `max` or `min` again, serially, if a NaN or a negative zero took part
failures   lets the first iteration that fails be the one to stop the program
modes      gives the threads the floating-point modes of the main thread
lines      what all of them add, and where
"""
