# An internal routine sees the IEEE flag that a loop elsewhere has raised.
