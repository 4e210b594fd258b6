"""Analyses of the whole build's summaries: who calls whom, which names share storage, and what uses each array."""
