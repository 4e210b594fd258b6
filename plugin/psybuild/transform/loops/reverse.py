"""Reversal: a loop runs through the same values from the last to the first."""

from psybuild.fortran.syntax import LoopControl, Syntax
from psybuild.transform.edit import Edit
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


def reverse(source: Source, loop: Loop) -> Edit:
    """Its bounds may be evaluated more than once."""
    header = Syntax.of(loop.head)
    variable, lower, upper, step = header.control
    if step in ("", "1"):
        control = LoopControl(variable, upper, lower, "-1")
    else:
        trips = f"(({upper})-({lower})+({step}))/({step})"
        control = LoopControl(variable, f"{lower}+({trips}-1)*({step})", lower, f"-({step})")
    edit = Edit(source)
    edit.rewrite(loop.head, header.with_control(control))
    return edit
