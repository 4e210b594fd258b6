"""Decides what a build will do: its request, its sources and a job for each."""
