"""Adds a directive to a loop, or round neighbouring loops."""

from collections.abc import Iterable

from psybuild.fortran.layout import OPENMP
from psybuild.transform.edit import Edit
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


def add_directive(
    source: Source, loops: list[Loop], words: Iterable[str], ending: str = "", sentinel: str = OPENMP
) -> Edit:
    """The directive is made of the `words` that are not empty. `ending` is its end directive, if it needs one."""
    first = loops[0]
    last = loops[-1]
    edit = Edit(source)
    edit.before(first.top, source.tree.new_node(" ".join(filter(None, words)), first.first, sentinel))
    if ending:
        edit.after(last.end, source.tree.new_node(ending, last.first, sentinel, stands_for=last.last))
    return edit
