"""Interchange: a loop and the one inside it swap their variables and bounds.

Construct names, labels and hints stay where they are.
"""

from psybuild.fortran.syntax import Syntax
from psybuild.transform.edit import Edit
from psybuild.transform.placement import perfect_nest
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


def interchange(source: Source, loop: Loop) -> Edit:
    outer, inner = (each.head for each in perfect_nest(loop, 2))
    edit = Edit(source)
    edit.rewrite(outer, Syntax.of(outer).with_control(Syntax.of(inner).control))
    edit.rewrite(inner, Syntax.of(inner).with_control(Syntax.of(outer).control))
    return edit
