"""What one file says of sizes: the values that it gives to integers and to the bounds of arrays.

Each integer scalar, and the lower bound and the extent of each dimension that its declaration leaves open, is a
quantity with one name in the whole build. A component is one quantity, whichever structure holds it. A value is an
expression of such names, or None if it is not known.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, ZERO, Expr, Literal, Op, Range, Ref, named, references, value_of
from psybuild.fortran.lexing.text import NOT_ANALYSABLE
from psybuild.program import intrinsics
from psybuild.program.arrays.data import locate
from psybuild.program.arrays.passing import is_assumed_shape
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.expressions.values import Values
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.constants import constant, constant_text
from psybuild.program.scopes.derived import members
from psybuild.program.scopes.names import Scope, Variable, scoped
from psybuild.program.scopes.program import Program

LOWER = "lower"
EXTENT = "extent"
Bindings = tuple[tuple[str, Expr | None], ...]  # quantities, each with its value


class Result(NamedTuple):
    """The value that a call leaves in a dummy, if the callee sets it."""

    dummy: str
    arguments: Bindings


@dataclass
class SizeFacts:
    stores: dict[str, dict[Expr | None, None]] = field(default_factory=dict)
    results: dict[str, dict[Result, None]] = field(default_factory=dict)
    # These count only where nothing else sets the quantity: an initial value, or the shape of an assigned array.
    defaults: dict[str, dict[Expr | None, None]] = field(default_factory=dict)
    calls: dict[str, dict[tuple[str, Bindings], None]] = field(default_factory=dict)  # by callee, with the caller


def quantity(variable: Variable, path: tuple[str, ...] = ()) -> str:
    """The name of a variable or a component, as a quantity."""
    along = members(variable, path)
    if not path:
        return variable.identity
    return f"%{along[-1][1].key}:{path[-1]}"


def of_element(name: str, subscripts: list[int]) -> str:
    """The name of an element with constant subscripts, or with none, of a scalar."""
    return f"{name}{subscripts}" if subscripts else name


def of_dimension(array: str, which: str, dimension: int) -> str:
    """The name of an array's LOWER bound or EXTENT."""
    return f"{which} {dimension} {array}"


def size_facts_in(program: Program) -> SizeFacts:
    found = SizeFacts()
    for unit in sorted(program.own, key=lambda each: (each.line, each.path)):
        try:
            _Collector(program.scope(unit), found).run()
        except NOT_ANALYSABLE:
            continue  # the sizes that it sets stay unrelated to any others
    return found


class _Collector:
    def __init__(self, routine: Scope, found: SizeFacts) -> None:
        self._routine = routine
        self._found = found
        self._values = Values(routine, whole=False)

    def run(self) -> None:
        routine = self._routine
        for symbol in routine.declarations.symbols.values():
            if symbol.initial and (name := self._integer(named(symbol.name), routine)):
                value = constant_text(symbol.initial, routine)
                _add(self._found.defaults, ((name, None if value is None else Linear(value).expr),))
        for x, scope in scoped(routine.unit.body, routine) if routine.unit.is_routine else ():
            if isinstance(x, s.Assign):
                self._assignment(x, scope)
            elif isinstance(x, s.Action) and x.keyword == "allocate":
                self._allocation(x, scope)
            elif isinstance(x, s.Do) and x.variable and (name := self._integer(named(x.variable), scope)):
                _add(self._found.stores, ((name, None),))
            for ref in references(*s.expressions(x)):
                self._call(ref, scope, isinstance(x, s.Call) and ref == x.callee)

    def _assignment(self, x: s.Assign, scope: Scope) -> None:
        if name := self._integer(x.target, scope):
            _add(self._found.stores, ((name, self._value(x.value, scope)),))
        elif x.pointer and x.target.args:
            _add(self._found.stores, self._as_written(x.target, scope))
        elif x.pointer:
            _add(self._found.stores, self._as_other(x.target, x.value, scope))
        elif not x.target.args:
            _add(self._found.defaults, self._as_other(x.target, x.value, scope))

    def _allocation(self, x: s.Action, scope: Scope) -> None:
        for ref in x.writes:
            if ref.args:
                _add(self._found.stores, self._as_written(ref, scope))
            for model in () if ref.args else x.sources:
                _add(self._found.stores, self._as_other(ref, model, scope))

    def _call(self, ref: Ref, scope: Scope, is_statement: bool) -> None:
        callee = callee_of(ref, scope, is_statement)
        if callee and callee.library and callee.name == "move_alloc":
            by_keyword = {getattr(arg, "name", ""): value_of(arg) for arg in ref.args if arg is not value_of(arg)}
            source = by_keyword.get("from", ref.args[0])
            target = by_keyword.get("to", ref.args[-1])
            _add(self._found.stores, self._as_other(target, source, scope))
        for specific in callee.specifics if callee else ():
            assert callee
            actuals = callee.actuals(specific, ref).items()
            pairs = [(dummy, actual) for name, actual in actuals if (dummy := specific.variable(name))]
            arguments = tuple(each for dummy, actual in pairs for each in self._bound(dummy, actual, scope))
            if arguments:
                self._found.calls.setdefault(specific.key, {})[self._routine.key, arguments] = None
            for dummy, actual in pairs:
                for ours, theirs in self._returned(dummy, actual, scope):
                    self._found.results.setdefault(ours, {})[Result(theirs, arguments)] = None

    def _bound(self, dummy: Variable, actual: Expr, scope: Scope) -> Bindings:
        if dummy.scalar and dummy.symbol.type == "integer":
            return ((dummy.identity, self._value(actual, scope)),)
        return self._shape(dummy.identity, actual, scope) if is_assumed_shape(dummy) else ()

    def _returned(self, dummy: Variable, actual: Expr, scope: Scope) -> list[tuple[str, str]]:
        """The actual's quantities that the callee may set, each with the dummy's."""
        if dummy.has("intent(in)", "value"):
            return []
        if dummy.scalar and (name := self._integer(actual, scope)):
            return [(name, dummy.identity)]
        array = self._array(actual, scope) if dummy.has("allocatable", "pointer") else ""
        return [
            (of_dimension(array, which, dimension), of_dimension(dummy.identity, which, dimension))
            for dimension in range(len(dummy.symbol.shape) if array else 0)
            for which in (LOWER, EXTENT)
        ]

    def _as_written(self, ref: Ref, scope: Scope) -> Bindings:
        """The bounds in an allocation, or on the left of a pointer assignment."""
        array = self._array(ref, scope)
        found = []
        for dimension, arg in enumerate(ref.args if array else ()):
            lower, upper = (arg.lower or ONE, arg.upper) if isinstance(arg, Range) else (ONE, arg)
            extent = self._value(Op("+", (Op("-", (upper, lower)), ONE)), scope) if upper else None
            found.append((of_dimension(array, LOWER, dimension), self._value(lower, scope)))
            found.append((of_dimension(array, EXTENT, dimension), extent))
        return tuple(found)

    def _as_other(self, target: Expr, model: Expr, scope: Scope) -> Bindings:
        array = self._array(target, scope)
        return self._shape(array, model, scope) if array else ()

    def _shape(self, array: str, model: Expr, scope: Scope) -> Bindings:
        """The bounds of an array that takes them from another, or from a section."""
        if not isinstance(model, Ref) or callee_of(model, scope):
            return ()
        found = []
        for dimension in range(type_of(model, scope).rank or 0):
            lower = Linear(1) if model.args else self._values.bounds(model, dimension, scope)[0]
            for which, value in ((LOWER, lower), (EXTENT, self._values.size(model, dimension, scope))):
                renamed = self._renamed(value.expr, scope) if value else None
                found.append((of_dimension(array, which, dimension), renamed))
        return tuple(found)

    def _name(self, ref: Ref, scope: Scope) -> str:
        located = None if callee_of(ref, scope) else locate(ref, scope)
        return quantity(located.variable, located.datum.path) if located else ""

    def _integer(self, expr: Expr, scope: Scope) -> str:
        """The quantity that an expression names, if it is an integer scalar or an element such as `n(1)`."""
        if not isinstance(expr, Ref):
            return ""
        subscripts = [value for arg in expr.args if (value := constant(arg, scope)) is not None]
        if len(subscripts) < len(expr.args):
            return ""
        found = type_of(expr, scope)
        name = self._name(expr, scope) if (found.type, found.rank) == ("integer", 0) else ""
        return of_element(name, subscripts) if name else ""

    def _array(self, expr: Expr, scope: Scope) -> str:
        """The name of the allocatable or pointer array that an expression designates."""
        located = locate(expr, scope) if isinstance(expr, Ref) and not callee_of(expr, scope) else None
        if not (located and located.symbols[-1].shape and {"allocatable", "pointer"} & located.symbols[-1].attributes):
            return ""
        return quantity(located.variable, located.datum.path)

    def _value(self, expr: Expr, scope: Scope) -> Expr | None:
        value = self._values.of(expr, scope)
        return None if value is None or value.temporaries else self._renamed(value.expr, scope)

    def _renamed(self, expr: Expr, scope: Scope) -> Expr | None:
        """A value in the routine's terms, in terms of quantities."""
        if isinstance(expr, Literal):
            return expr
        if isinstance(expr, Op):
            operands = [self._renamed(each, scope) for each in expr.operands]
            return None if None in operands else Op(expr.op, tuple(filter(None, operands)))
        if not isinstance(expr, Ref):
            return None
        if callee_of(expr, scope):
            if expr.name == "max" and len(sizes := [each for each in expr.args if each not in (ZERO, ONE)]) == 1:
                return self._renamed(sizes[0], scope)  # `max(n, 1)` only keeps an array from being empty
            return self._inquiry(expr, scope)
        name = self._integer(expr, scope)
        return named(name) if name else None

    def _inquiry(self, call: Ref, scope: Scope) -> Expr | None:
        if call.name not in intrinsics.BOUND_INQUIRIES or not isinstance(array := call.args[0], Ref):
            return None
        name = self._name(array, scope)
        dimension = (constant(call.args[1], scope) or 1) - 1
        lower, extent = (named(of_dimension(name, which, dimension)) for which in (LOWER, EXTENT))
        upper = Op("-", (Op("+", (lower, extent)), ONE))
        answers: dict[str, Expr] = {"size": extent, "lbound": lower, "ubound": upper}
        return answers[call.name] if name else None


def _add(facts: dict[str, dict[Expr | None, None]], bindings: Bindings) -> None:
    for name, value in bindings:
        facts.setdefault(name, {})[value] = None
