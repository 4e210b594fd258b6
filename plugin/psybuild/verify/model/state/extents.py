"""The bounds of the arrays that accesses name, where declarations and the file's `allocate` statements give them."""

from functools import cached_property

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Expr, Range, Ref, references
from psybuild.fortran.lexing.text import split
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.constants import constant_bounds
from psybuild.program.scopes.derived import members
from psybuild.program.scopes.names import Scope, Variable, scoped
from psybuild.verify.model.graph import Access, Slot
from psybuild.verify.model.state import views
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import Path, View
from psybuild.verify.symbolic.terms import Term, unknowns

Bounds = tuple[Term, Term]


class Extents:
    """Asked once the graph is built."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._known: dict[object, list[list[Bounds]]] = {}

    def bounds(self, access: Access, slot: Slot) -> list[list[Bounds]]:
        """The forms of a dimension's bounds. Each form has one pair for each of the array's allocations."""
        key = (access.variable, access.path, slot, id(access.state))
        if key not in self._known:
            self._known[key] = self._bounds(access, slot)
        return self._known[key]

    def _bounds(self, access: Access, slot: Slot) -> list[list[Bounds]]:
        builder = self._builder
        part, dimension = slot
        if slot in builder.graph.layouts:
            return [[(Term(1), builder.graph.layouts[slot])]]
        path = tuple(part.split("%")) if part else ()
        along = members(access.variable, path)
        if path != access.path[: len(path)] or len(along) <= len(path) or dimension >= len(along[-1][0].shape):
            return []
        symbol, home = along[-1]
        if path and (fixed := constant_bounds(symbol, home)):
            lower, upper = fixed[dimension]
            return [[(Term(lower), Term(upper))]]
        with builder.aside(path=Path(values=dict(access.state or {}))):
            axis = views.declared_axis(builder, View(access.variable, path), dimension)
            if "allocatable" in symbol.attributes:
                restated = self._allocated(access.variable, path, dimension)
            else:
                restated = self._as_declared(access.variable, dimension) if not path else []
        # A call may have made a size unknown without changing it. A size that is known to have changed does not serve.
        is_vague = any(atom.function.startswith("?") for pair in restated for atom in unknowns(pair))
        forms = [[(axis.first, axis.last)]]
        if restated and (is_vague or axis.last.function.startswith("upper")):
            forms.append(restated)
        return forms

    def _as_declared(self, variable: Variable, dimension: int) -> list[Bounds]:
        """The declared bounds, read as if they stood here."""
        *lower, upper = split(variable.symbol.shape[dimension], ":")
        if upper in ("", "*", "..") or variable.scope is not self._builder.graph.scope:
            return []
        ends = [parse_expression(text) for text in (lower[0] if lower else "1", upper)]
        if not all(map(self._can_be_read_here, ends)):
            return []
        return [(self._builder.evaluate(self._builder, ends[0]), self._builder.evaluate(self._builder, ends[1]))]

    def _allocated(self, variable: Variable, path: tuple[str, ...], dimension: int) -> list[Bounds]:
        """The bounds in each of the array's allocations, read as if they stood here."""
        builder = self._builder
        found = []
        for ref, scope in self._allocations:
            if tuple(part.name for part in ref.parts) != (variable.name, *path) or dimension >= len(ref.args):
                continue
            extent = ref.args[dimension]
            ends = (extent.lower, extent.upper) if isinstance(extent, Range) else (ONE, extent)
            if (path or scope.variable(ref.name) is variable) and all(map(self._can_be_read_here, ends)):
                lower, upper = (builder.evaluate(builder, end) for end in ends if end)
                found.append((lower, upper))
        return found

    def _can_be_read_here(self, bound: Expr | None) -> bool:
        scope = self._builder.graph.scope
        known = scope.variables
        return bound is not None and all(
            (ref.name in known or isinstance(scope.find(ref.name), Variable)) and not callee_of(ref, scope)
            for ref in references(bound)
        )

    @cached_property
    def _allocations(self) -> list[tuple[Ref, Scope]]:
        program = self._builder.graph.scope.program
        found = []
        for unit in sorted(program.own, key=lambda each: (each.line, each.path)):
            if any("allocate(" in line.text for line in unit.lines):
                for statement, scope in scoped(unit.body, program.scope(unit)):
                    if isinstance(statement, s.Action) and statement.keyword == "allocate":
                        found += [(ref, scope) for ref in statement.writes]
        return found
