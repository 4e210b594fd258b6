"""Writes one file's part of the plan: kernels, data regions, updates and queues, and the record of them."""
