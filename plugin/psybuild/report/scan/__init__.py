"""Scanning any source, preprocessed or not, for its loops, directives and arrays. No input is an error."""
