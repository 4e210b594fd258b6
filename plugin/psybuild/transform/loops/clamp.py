"""Clamping: a loop's upper bound is kept from lying more than one step before its lower one.

The loop runs the same iterations, but `(upper - lower + step) / step` is never negative.
"""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Literal, operands
from psybuild.fortran.syntax import Syntax
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.transform.edit import Edit
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source

_INTRINSICS = ("max", "min", "int", "kind")


def can_clamp(loop: Loop) -> bool:
    """Whether the direction of a counted loop is known, and its `do` statement can be written anew."""
    line = loop.lines[0].source
    are_visible = all(means_intrinsic(name, loop.scope) for name in _INTRINSICS)
    return are_visible and line.leads and line.trails and not line.hollerith and _step(loop) != 0


def clamp(source: Source, loop: Loop) -> Edit:
    """Its lower bound is evaluated twice."""
    if not can_clamp(loop):
        raise Refusal("its trip count cannot be clamped", loop.first)
    edit = Edit(source)
    edit.rewrite(loop.head, clamped_header(loop, Syntax.of(loop.head)))
    return edit


def clamped_header(loop: Loop, header: Syntax) -> Syntax:
    """The clamped form of the loop's `do` statement, or of a copy of it."""
    assert isinstance(loop.statement, s.Do)
    lower = loop.statement.lower
    control = header.control
    rises = _step(loop) > 0
    if isinstance(lower, Literal) and lower.text.isdigit():
        limit = str(int(lower.text) + (-1 if rises else 1))
    else:
        limit = f"{control.lower} - 1" if rises else f"{control.lower} + 1"
    if not all(_is_default_integer(bound, loop.scope) for bound in (lower, loop.statement.upper)):
        limit = f"int({limit}, kind({control.upper}))"
    extreme = "max" if rises else "min"
    return header.with_control(control._replace(upper=f"{extreme}({control.upper}, {limit})"))


def _step(loop: Loop) -> int:
    """0 if it is not a constant."""
    assert isinstance(loop.statement, s.Do)
    return constant(loop.statement.step, loop.scope) or 0


def _is_default_integer(expr: Expr, scope: Scope) -> bool:
    types = [type_of(each, scope) for each in (expr, *operands(expr))]
    return all(each.type == "integer" and not each.kind for each in types)
