# Flush-to-zero, set from C after the threads have started, holds for every iteration.
