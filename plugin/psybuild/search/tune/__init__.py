"""`psybuild tune`: a search for faster hints."""
