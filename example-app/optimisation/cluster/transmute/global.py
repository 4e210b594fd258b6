"""Threads take the outermost loop over levels or rows that is independent."""

from psybuild.hints import at, collapse, compiler, loops, parallel, plan

trans = plan(
    at(loops(["j", "k"]), hints=[parallel(schedule="static")]),
    at(loops("k", writes="temperature"), hints=[collapse(2)], when=compiler("gnu")),
)
