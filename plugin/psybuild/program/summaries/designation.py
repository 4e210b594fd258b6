"""From designators to the sections that they name, through associate names and local pointers."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Range, Ref, named
from psybuild.program.arrays.nominal import has_nominal_size
from psybuild.program.arrays.sections import WHOLE, Section, Span
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along
from psybuild.program.expressions.values import Values
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.derived import is_parent
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summary import ASSOCIATION


class Designation:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.associates: dict[Variable, Section | None] = {}  # None if the selector is a value, not a variable
        self._targets: dict[str, list[tuple[Expr, Scope]]] | None = None

    def section(self, ref: Ref, scope: Scope) -> Section | None:
        """The section that a designator names, or None if it names no storage."""
        variable = scope.variable(ref.name)
        if variable is None or variable.has("parameter"):
            return None
        if ref.bare and variable.associate is None:
            return Section(variable)
        args = ref.parts[0].args or ()
        is_plain = len(ref.parts) == 1 and variable.associate is None and len(args) == len(variable.symbol.shape)
        if is_plain and not any(type(arg) is Range for arg in args):  # an element, as most are
            places = [self.values.of(arg, scope) for arg in args]
            element = tuple([(place, place) for place in places]) if any(places) else ()
            return Section(variable, (), (element,), None not in places)
        along = declarations_along(ref, variable)
        exact = True
        path: list[str] = []
        spans: list[tuple[Span, ...]] = []
        for position, part in enumerate(ref.parts):
            symbol = along[position][0] if position < len(along) else None
            if position and symbol and is_parent(symbol) and position < len(ref.parts) - 1:
                continue
            if position and symbol and is_parent(symbol):
                exact = False
                break
            args = (part.args or ())[: len(symbol.shape) if symbol and symbol.type else None]
            array = Ref((*ref.parts[:position], part._replace(args=None)))
            found = [self._span(arg, array, dimension, scope) for dimension, arg in enumerate(args)]
            exact = exact and len(args) == len(part.args or ()) and all(each for _, each in found)
            if position:
                path.append(part.name)
            spans.append(() if all(span == WHOLE for span, _ in found) else tuple(span for span, _ in found))
        made = Section(variable, tuple(path), tuple(spans), exact)
        return made if variable.associate is None else self._through(made)

    def _span(self, arg: Expr, array: Ref, dimension: int, scope: Scope) -> tuple[Span, bool]:
        if not isinstance(arg, Range):
            value = self.values.of(arg, scope)
            return (value, value), value is not None
        step = self.values.of(arg.step, scope) if arg.step else Linear(1)
        if step is None or step.terms:
            return WHOLE, False
        given = (arg.lower, arg.upper) if step.constant > 0 else (arg.upper, arg.lower)
        low, high = (bound and self.values.of(bound, scope) for bound in given)
        exact = abs(step.constant) == 1 and (bool(low), bool(high)) == (bool(given[0]), bool(given[1]))
        return self.open_at_bounds((low or None, high or None), array, dimension, scope), exact

    def open_at_bounds(self, span: Span, array: Ref, dimension: int, scope: Scope) -> Span:
        """The span, with each end that equals the array's own bound replaced by None."""
        if span[0] == span[1]:
            return span
        lower, upper = self.values.bounds(array, dimension, scope)
        variable = scope.variable(array.name) if array.bare else None
        is_nominal = variable and dimension == len(variable.symbol.shape) - 1 and has_nominal_size(variable)
        ends = upper is not None and span[1] == upper and not is_nominal
        return None if span[0] == lower else span[0], None if ends else span[1]

    def tidied(self, section: Section, scope: Scope) -> Section:
        """Normalise a section: an end that reaches the array's bound, as a loop over it does, becomes None."""
        array = named(self.values.name_of(section.variable))
        if not section.spans[0] or scope.lookup(array.name) is not section.variable:
            return section
        own = [self.open_at_bounds(span, array, n, scope) for n, span in enumerate(section.spans[0])]
        return section.with_spans([*own, *section.flat[len(own) :]], True)

    def _through(self, inner: Section) -> Section | None:
        outer = self.associates.get(inner.variable)
        if inner.variable not in self.associates:  # the construct opened before the walk began
            return inner
        if outer is None:
            return None
        if inner.spans[0] and not (outer.exact and _has_its_arrays_bounds(inner.variable)):
            return Section(outer.variable, outer.path + inner.path, outer.spans + inner.spans[1:], False)
        spans = (*outer.spans[:-1], inner.spans[0] or outer.spans[-1], *inner.spans[1:])
        return Section(outer.variable, outer.path + inner.path, spans, outer.exact and inner.exact)

    def behind(self, pointer: Variable, seen: tuple[Variable, ...] = ()) -> list[Section] | None:
        """The targets that the routine may associate with a pointer, or None if they cannot be told."""
        if self._targets is None:
            self._targets = {}
            self._collect(self.values.routine.unit.body, self.values.routine)
        found: list[Section] = []
        for target, scope in self._targets.get(pointer.name, ()):
            if isinstance(target, Ref) and target.name == "null" and callee_of(target, scope):
                continue
            variable = scope.variable(target.name) if isinstance(target, Ref) and not callee_of(target, scope) else None
            if variable is None or variable.associate is not None or not isinstance(target, Ref):
                return None
            path = tuple(part.name for part in target.parts[1:])
            found.append(Section(variable, path, ((),) * len(target.parts), False))
            if variable.has("pointer") and variable not in (*seen, pointer):
                if (further := self.behind(variable, (*seen, pointer))) is None:
                    return None
                found += further
        return found

    def _collect(self, body: s.Body, scope: Scope) -> None:
        assert self._targets is not None
        for x in body:
            if isinstance(x, s.Assign) and x.pointer:
                targets = self._targets.setdefault(x.target.name, [])
                if len(x.target.parts) == 1:
                    targets.append((x.value, scope))
            elif not (s.nested(x) or isinstance(x, s.Action)):  # a callee may point it anywhere
                for variable, part in effects_of((x,), scope).writes:
                    targets = self._targets.setdefault(variable.name, [])
                    if part == ASSOCIATION:
                        targets.append((Op("?", ()), scope))
            self._collect(s.nested(x), scope.block(x) if isinstance(x, s.Block) else scope)


def _has_its_arrays_bounds(name: Variable) -> bool:
    """Whether an associate name stands for a whole array. A section counts from 1, even one such as `a(:,:)`."""
    selector = name.associate
    host = name.scope.host
    if not (isinstance(selector, Ref) and host) or selector.parts[-1].args is not None:
        return False
    variable = host.variable(selector.name)
    if variable is None:
        return False
    if selector.bare:
        return variable.associate is None or _has_its_arrays_bounds(variable)
    along = declarations_along(selector, variable)
    return len(along) == len(selector.parts) and bool(along[-1][0].shape)
