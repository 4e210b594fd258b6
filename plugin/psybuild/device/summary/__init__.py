"""Summarises what the routines of one file do with arrays. The plan knows a file only by this plain data.

`model` is the data, and `files` is the entry.
"""
