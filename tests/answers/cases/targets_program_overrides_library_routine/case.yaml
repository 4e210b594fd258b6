# A library's loop is not threaded on the strength of a routine that the program replaces.
