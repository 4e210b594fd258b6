"""Fusion: two neighbouring loops with the same bounds become one.

do i = 1, n; a(i) = 0; end do          do i = 1, n
do j = 1, n; b(j) = 1; end do    ->      a(i) = 0; b(i) = 1
                                       end do
"""

from psybuild.fortran.syntax import Syntax
from psybuild.transform.edit import Edit
from psybuild.transform.placement import check_rewritable
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


def fuse(source: Source, first: Loop, second: Loop) -> Edit:
    for loop in (first, second):
        check_rewritable(loop)
        if loop.head.name or loop.head.label or loop.end.label:
            raise Refusal(f"the loop over {loop.variable} has a name or a label", loop.first)
    edit = Edit(source)
    edit.remove(first.end)
    edit.remove(second.head)
    if first.variable == second.variable:
        return edit
    if first.variable in second.names:
        raise Refusal(f"the second loop uses {first.variable}, the variable of the first")
    for line in second.lines[1:-1]:
        if second.variable in line.text:
            old = Syntax.of(line)
            new = old.with_names({second.variable: first.variable})
            if new is not old:
                edit.rewrite(line, new)
    return edit
