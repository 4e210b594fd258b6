"""The real compiler: who it is, and what its preprocessor makes of a file."""
