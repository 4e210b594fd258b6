# A `!$` call of a routine that does not exist stays asleep.
