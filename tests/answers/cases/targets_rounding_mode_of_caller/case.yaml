# A rounding mode that the program sets holds in a library's loop.
