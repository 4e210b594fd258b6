"""Lowers OpenMP and OpenACC directives to regions of the graph."""
