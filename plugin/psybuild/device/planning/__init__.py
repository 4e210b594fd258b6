"""The plan for the whole build: which kernels pay, where each array is resident, and where updates are needed.

`plan` is the data, and `planner` is the entry.
"""
