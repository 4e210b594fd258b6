# A failure stops the program, though a later iteration would never end.
