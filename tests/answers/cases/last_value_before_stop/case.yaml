# A value that a loop leaves is needed even if the program then ends with `stop`.
parallel: 1
