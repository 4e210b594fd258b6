"""Guarding: other versions of some loops run when their tests hold, and the original when none does.

do i = 1, n    ->    if (n < 100) then
  ...                  (a version)
end do               else
                       (the loop)
                     end if
"""

from collections.abc import Sequence
from typing import NamedTuple

from psybuild.fortran.tree import Node
from psybuild.transform.edit import Edit
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


class Version(NamedTuple):
    test: str
    nodes: Sequence[Node]


def guard(source: Source, loops: list[Loop], versions: Sequence[Version], sentinel: str = "") -> Edit:
    """The loops must be neighbours. The `if` stands behind `sentinel`."""
    first = loops[0]
    last = loops[-1]
    edit = Edit(source)
    for at, version in enumerate(versions):
        keyword = "else if" if at else "if"
        test = source.tree.new_node(f"{keyword} ({version.test}) then", first.first, sentinel)
        edit.before(first.top, test, *version.nodes)
    edit.before(first.top, source.tree.new_node("else", first.first, sentinel))
    edit.after(last.end, source.tree.new_node("end if", last.first, sentinel, stands_for=last.last))
    return edit
