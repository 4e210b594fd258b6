"""Writes the bounds of array sections, and the tests that a subscript runs past its dimension."""

from collections.abc import Container, Iterator
from itertools import pairwise

from psybuild.device.arrays.local_names import local_name
from psybuild.fortran.expressions import Expr, Op, Part, Ref, map_children, named
from psybuild.fortran.printer import Unwritable, printed, with_brackets
from psybuild.program.arrays.data import Datum
from psybuild.program.arrays.sections import Section
from psybuild.program.expressions.values import Values
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.names import Scope, Variable

ALWAYS = ""  # in place of the test for an overrun that is evident


class BoundWriter:
    """Writes bounds for directives that stand round some statements."""

    def __init__(self, scope: Scope, written: Container[Variable]) -> None:
        """`written` has the variables that the statements change."""
        self._scope = scope
        self._written = written

    def text(self, bound: Linear | None, also_after: bool = False) -> str:
        """Empty if it cannot be evaluated safely before the statements or, with `also_after`, after them too."""
        if bound is None:
            return ""
        try:
            return printed(with_brackets(self._in_local_names(bound.expr, also_after)))
        except Unwritable:
            return ""

    def _in_local_names(self, expr: Expr, also_after: bool) -> Expr:
        if isinstance(expr, Op) and expr.op not in ("+", "-", "*"):
            raise Unwritable
        if not isinstance(expr, Ref) or (expr.name in ("min", "max") and not expr.bare):
            return map_children(expr, lambda child: self._in_local_names(child, also_after))
        is_name = expr.bare and not expr.name.startswith("#")  # and not a temporary of the analysis
        variable = self._scope.routine.variable(expr.name) if is_name else None
        if not (variable and variable.scalar) or variable.has("optional", "pointer", "allocatable", "target"):
            raise Unwritable
        name = local_name(Datum(variable.identity), self._scope)
        if name is None or name.module or (also_after and variable in self._written):
            raise Unwritable
        return named(name.name)

    def overrun_tests(self, section: Section, at: int, array: str) -> Iterator[str]:
        """A test for each dimension but the last that the section's part `at` may overrun."""
        values = Values(self._scope.routine, whole=False)
        declared = Ref(tuple(Part(name) for name in (section.variable.name, *section.path[:at])))
        for dimension, ((low, high), (next_low, next_high)) in enumerate(pairwise(section.spans[at])):
            lower, upper = values.bounds(declared, dimension, self._scope)
            room_below = low.above(lower) if low and lower else None
            room_above = upper.above(high) if high and upper else None
            if section.exact and min(room_below or 0, room_above or 0) < 0:
                yield ALWAYS
                continue
            if high and room_above is None:
                is_one_constant = low == high and not high.terms
                is_flattened = low != high and next_low and next_low == next_high and not next_low.terms  # a(i, 1)
                if not is_one_constant and (section.exact or is_flattened):
                    if end := self.text(high, also_after=True):
                        yield f"{end} > ubound({array},{dimension + 1})"
                    elif is_flattened:
                        yield ALWAYS
            if low and room_below is None and section.exact:
                may_start_early = low.constant < (0 if low.terms else 1)
                if may_start_early and (start := self.text(low, also_after=True)):
                    yield f"{start} < lbound({array},{dimension + 1})"
