# A failure stops the program before the next iteration uses the bad value.
