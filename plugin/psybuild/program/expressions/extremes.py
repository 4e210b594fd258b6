"""The updates of real `max` and `min` reductions, and which of their operands can show the order of iterations.

The order shows only through a NaN, or through zeros of both signs. Threads and devices each watch for those.
"""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, Expr, Literal, Op, Ref, named
from psybuild.program import intrinsics
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.updates import conditional_extreme, terms_of
from psybuild.program.scopes.names import Scope


class Operand(NamedTuple):
    """A value that an update may give to an extreme."""

    value: Expr
    nan_shows: bool  # a NaN here would make the result depend on the order
    sign_shows: bool  # so would a negative zero, and it may be one


class ExtremeUpdate(NamedTuple):
    """A statement that may change an extreme."""

    statement: s.Assign
    scope: Scope
    test: s.If | None  # as in `if (x > s) s = x`, which no NaN passes

    @property
    def name(self) -> str:
        return self.statement.target.name

    def operands(self, written: Expr | None = None) -> list[Operand]:
        """`written` is the statement's value with its brackets kept, if the operands are wanted in that form."""
        value = written or self.statement.value
        terms = [value] if self.test else terms_of(value, named(self.name))
        return [Operand(term, not self.test, _may_be_negative_zero(term, self.scope)) for term in terms]


def extreme_updates(statements: Iterable[tuple[s.Statement, Scope]], names: Container[str]) -> Iterator[ExtremeUpdate]:
    """The updates of these variables, in the order of their lines."""
    compared = set[s.Assign]()
    for statement, scope in statements:
        if isinstance(statement, s.If) and (extreme := conditional_extreme(statement)):
            assignment, _ = extreme
            compared.add(assignment)
            if assignment.target.name in names:
                yield ExtremeUpdate(assignment, scope, statement)
        elif isinstance(statement, s.Assign) and statement.target.name in names and statement not in compared:
            yield ExtremeUpdate(statement, scope, None)


def _may_be_negative_zero(expr: Expr, scope: Scope) -> bool:
    if isinstance(expr, Op):
        return expr.op != BRACKETS or _may_be_negative_zero(expr.operands[0], scope)
    if isinstance(expr, Ref) and expr.name in intrinsics.NEVER_NEGATIVE:
        callee = callee_of(expr, scope)
        return not (callee and callee.library)
    return not isinstance(expr, Literal)
