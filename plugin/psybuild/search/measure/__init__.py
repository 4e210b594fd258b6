"""`psybuild measure`: a site against serial."""
