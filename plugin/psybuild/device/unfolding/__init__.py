"""Unfolds a file so that lines can go anywhere, and all that works on whole arrays is loops.

The stages are own_threads, concurrency, splitting, reductions, temporaries and nests. Where nothing is added in the
end, the text is folded back to the lines that the user wrote.
"""
