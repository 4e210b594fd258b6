"""Records, remarks and hotness, brought together as one verdict a loop."""
