"""The optimisation report: compiler remarks and hotness, joined with the records on the user's own lines."""
