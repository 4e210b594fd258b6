# The source's own racy OpenMP stays asleep.
flags: -O1
