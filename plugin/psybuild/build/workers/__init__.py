"""Runs tasks in forked children, within the limits on jobs."""
