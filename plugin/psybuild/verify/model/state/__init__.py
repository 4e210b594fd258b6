"""The state of a walk over a routine: storage, symbolic values, locks, and the graph that is built so far."""
