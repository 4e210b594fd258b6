"""The linked program: its files, its calls, and what they tell of callers, sizes and aliases.

`build` and `calls` answer questions, and the answers are kept between builds.
"""
