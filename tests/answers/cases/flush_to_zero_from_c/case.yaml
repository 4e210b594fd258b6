# Flush-to-zero, set from C after the threads have started, holds for every iteration.
flags: -O2 -std=f2018 -Wall -Werror
