"""What one file adds to the call graph: its routines' calls, and the constants that they give to integers."""

import re
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Range, Ref, children, references, value_of
from psybuild.fortran.text import NAME
from psybuild.fortran.units import Unit
from psybuild.program.callees import Callee, callee_of
from psybuild.program.constants import constant, constant_bounds, constant_text
from psybuild.program.effects import passed_procedures
from psybuild.program.names import Procedure, Scope
from psybuild.program.operations import spelt_out
from psybuild.program.passing import is_assumed_shape
from psybuild.program.summary import Overlap
from psybuild.program.values import Values

FEW = 5  # a trip count too small to be worth starting threads for
SHORT = 32  # a trip count that leaves many threads idle
_ARITHMETIC = re.compile(r"callieee_(set_(rounding_mode|underflow_mode|status|modes)|get_flag)\(")
Store = int | str | None  # a value stored: a constant capped at SHORT + 1, a variable's identity, or None if unknown


class Site(NamedTuple):
    callee: str  # its key
    loops: int  # around the call
    repeats: int  # those of them that go over the same data again, as a time loop does
    parallel: bool  # inside a directive or `do concurrent`
    overlaps: tuple[Overlap, ...]
    handed: tuple[tuple[str, str, bool], ...]  # each dummy, its actual's identity, and whether that is passed whole


@dataclass
class Routine:
    key: str
    name: str
    is_main: bool
    shares_work: bool  # it has orphaned OpenMP directives, or is a kernel that a PSy layer may run in parallel
    has_loops: bool
    owns_arithmetic: bool = False  # it sets a floating-point mode or reads the IEEE flags, which are per thread
    sites: dict[Site, None] = field(default_factory=dict)


@dataclass
class Survey:
    routines: list[Routine] = field(default_factory=list)
    stores: dict[str, dict[Store, None]] = field(default_factory=dict)  # by identity
    escaping: dict[str, None] = field(default_factory=dict)  # routines that may be called indirectly
    unread: dict[str, None] = field(default_factory=dict)  # words in unreadable code, any of which may be a call


def words_in(text: str) -> dict[str, None]:
    return dict.fromkeys(sorted(set(re.findall(NAME, text.lower()))))


def kernel_types(unit: Unit) -> list[str]:
    """The kernel metadata types (those with `meta_args`) that a routine's module declares."""
    types = unit.top.types.items() if unit.host else ()
    return [name for name, lines in types if any("meta_args" in line.text for line in lines)]


def repeats(loop: s.Do) -> bool:
    """Whether a loop repeats over the same data, as a time loop does: its counter is used to select no data."""
    if not loop.variable:
        return True
    for x in s.walk(loop.body):
        derives = isinstance(x, s.Assign) and x.target.bare and x.target.name[0] in "ijklmn"
        for ref in references(*s.expressions(x)) if not isinstance(x, s.Action) else ():
            if ref.name == loop.variable and derives:
                return False
            if not (isinstance(x, s.If) and ref.name == "mod") and any(
                y.name == loop.variable for y in references(*children(ref))
            ):
                return False
    return True


def survey(scopes: list[Scope]) -> Survey:
    found = Survey()
    for scope in scopes:
        try:
            _Surveyor(scope, found).run()
        except Exception:  # whatever the cause, any word of the routine may be a call
            found.unread |= words_in(" ".join(line.source.text for line in scope.unit.lines))
    return found


class _Surveyor:
    def __init__(self, scope: Scope, found: Survey) -> None:
        self.scope, self.found, unit = scope, found, scope.unit
        directives = [line.directive for line in unit.lines if line.directive and line.directive.api == "omp"]
        orphaned = bool(directives) and not any(each.has("parallel", "target", "simd") for each in directives)
        self.routine = Routine(
            scope.key, unit.name, unit.kind == "program", orphaned or bool(kernel_types(unit)), False
        )
        self.routine.owns_arithmetic = any(_ARITHMETIC.search(line.text) for line in unit.lines)
        self._repeats: dict[s.Do, bool] = {}

    def run(self) -> None:
        scope, unit = self.scope, self.scope.unit
        for symbol in scope.declarations.symbols.values():
            is_scalar = symbol.type == "integer" and not symbol.shape and "parameter" not in symbol.attributes
            if symbol.initial and is_scalar and (variable := scope.variable(symbol.name)):
                self.store(variable.identity, constant_text(symbol.initial, scope))
        bound = (
            word
            for lines in unit.types.values()
            for line in lines
            for word in re.findall(NAME, line.source.text.lower())
        )
        for name in (name for name in bound if name in unit.routines):
            self.found.escaping[scope.program.scope(unit.routines[name]).key] = None
        if unit.is_routine:
            self.found.routines.append(self.routine)
            self.found.escaping |= dict.fromkeys([scope.key] if unit.binding or unit.entries else [])
            self.walk(unit.body, scope, (), False)

    def store(self, identity: str, value: Store) -> None:
        self.found.stores.setdefault(identity, {})[min(value, SHORT + 1) if isinstance(value, int) else value] = None

    def integer(self, expr: Expr, scope: Scope) -> str:
        """The identity of the integer scalar variable that an expression names, or ""."""
        variable = scope.variable(expr.name) if isinstance(expr, Ref) and expr.bare else None
        fits = variable and variable.symbol.type == "integer" and variable.scalar and not variable.has("parameter")
        return variable.identity if variable and fits else ""

    def stored(self, value: Expr, scope: Scope) -> Store:
        known = constant(value, scope)
        return known if known is not None else self.integer(value, scope) or None

    def walk(self, body: s.Body, scope: Scope, loops: tuple[s.Do, ...], parallel: bool) -> None:
        for written in body:
            x = spelt_out(written, scope)
            if isinstance(x, s.Assign):
                self.assignment(x, scope)
            for ref in x.writes if isinstance(x, s.Action) else ():
                if identity := self.integer(ref, scope):
                    self.store(identity, None)
            for ref in references(*s.expressions(x)):
                statement = isinstance(x, s.Call) and ref == x.callee
                if callee := callee_of(ref, scope, statement):
                    self.call(callee, ref, scope, loops, parallel, statement)
            if isinstance(x, s.Do):
                self.routine.has_loops = True
                counter = scope.variable(x.variable) if x.variable else None
                self.store(counter.identity, None) if counter else None
                self.walk(x.body, scope, (*loops, x), parallel or x.kind != "do")
            elif inner := s.nested(x):
                threads = isinstance(x, s.Construct) and x.directive.api == "omp" and not x.directive.has("target data")
                self.walk(inner, scope.block(x) if isinstance(x, s.Block) else scope, loops, parallel or threads)

    def assignment(self, x: s.Assign, scope: Scope) -> None:
        if identity := self.integer(x.target, scope):
            self.store(identity, self.stored(x.value, scope))
        found = scope.find(x.value.name) if x.pointer and isinstance(x.value, Ref) else None
        self.found.escaping |= (
            dict.fromkeys(each.key for each in found.specifics) if isinstance(found, Procedure) else {}
        )

    def call(
        self, callee: Callee, ref: Ref, scope: Scope, loops: tuple[s.Do, ...], parallel: bool, statement: bool
    ) -> None:
        self.found.escaping |= dict.fromkeys(each.key for each in passed_procedures(ref, scope))
        for arg in map(value_of, ref.args) if not callee.specifics and (statement or not callee.library) else ():
            if identity := self.integer(arg, scope):
                self.store(identity, None)
        for specific in (each for each in callee.specifics if not each.unit.interface_only):
            actuals, arrays = callee.actuals(specific, ref), {}
            for name, actual in actuals.items():
                dummy, identity = specific.variable(name), self.integer(actual, scope)
                if dummy and dummy.symbol.type == "integer" and dummy.scalar:
                    self.store(dummy.identity, self.stored(actual, scope))
                    if identity and not dummy.has("intent(in)", "value"):
                        self.store(identity, dummy.identity)
                if dummy and not dummy.has("value") and isinstance(actual, Ref) and not callee_of(actual, scope):
                    arrays[name] = actual
            for loop in loops:
                self._repeats[loop] = self._repeats.get(loop) or (loop not in self._repeats and repeats(loop))
            overlaps = (
                _overlap(a, b, arrays, scope, specific)
                for a, b in combinations(arrays, 2)
                if arrays[a].name == arrays[b].name
            )
            variables = ((name, scope.variable(actual.name), actual) for name, actual in arrays.items())
            handed = tuple(
                (name, variable.identity, actual.bare)
                for name, variable, actual in variables
                if variable and not variable.has("parameter") and len(actual.parts) == 1
                if (variable.kind != "local" or variable.scope.unit.routines)
                and (actual.bare or _is_start(actual, scope))
            )
            count = sum(self._repeats[loop] for loop in loops)
            self.routine.sites[
                Site(specific.key, len(loops), count, parallel, tuple(filter(None, overlaps)), handed)
            ] = None


def _is_start(actual: Ref, scope: Scope) -> bool:
    """Whether each subscript of an actual argument is a range or a constant."""
    return all(isinstance(arg, Range) or constant(arg, scope) is not None for arg in actual.args)


def _overlap(first: str, second: str, actuals: dict[str, Ref], scope: Scope, callee: Scope) -> Overlap | None:
    """The evident overlap of two actual arguments, if any. Otherwise the standard's no-aliasing rule is trusted."""
    ours, theirs = actuals[first], actuals[second]
    if ours == theirs:
        return Overlap(first, second, True)
    shared = min(len(ours.parts), len(theirs.parts)) - 1
    a, b = ours.parts[shared], theirs.parts[shared]
    if ours.parts[:shared] != theirs.parts[:shared] or a.name != b.name:
        return None
    dummies = [callee.variable(name) for name in (first, second)]
    if a.args is None or b.args is None:
        # Old codes carve several arrays out of one, and the first has no subscript.
        start = a.args or b.args or ()
        carved = all(each and each.symbol.shape and not is_assumed_shape(each) for each in dummies)
        carved = carved and not any(isinstance(arg, Range) for arg in start)
        return None if carved and any(constant(arg, scope) is None for arg in start) else Overlap(first, second, False)
    values, runs_on = Values(scope.routine, False), any(each and each.symbol.shape for each in dummies)
    for dimension, (x, y) in enumerate(zip(a.args, b.args, strict=False)):
        if isinstance(x, Range) or isinstance(y, Range):
            apart = _apart(x, y, values, scope)
        else:
            gap = _gap(x, y, values, scope)
            apart = gap is None or (
                gap != 0 and not (runs_on and dimension == 0 and _within(abs(gap), dummies, callee))
            )
        if apart:
            return None
    return Overlap(first, second, False)


def _gap(first: Expr | None, second: Expr | None, values: Values, scope: Scope) -> int | None:
    if first == second:
        return 0
    a, b = (values.of(each, scope) if each else None for each in (first, second))
    return a.above(b) if a and b else None


def _apart(x: Expr, y: Expr, values: Values, scope: Scope) -> bool:
    """Whether two subscript ranges count as disjoint: yes, unless one starts or ends a fixed way inside the other."""
    a, b = (each if isinstance(each, Range) else Range(each, each) for each in (x, y))
    after = (
        _gap(start, end, values, scope) if start and end else None
        for start, end in ((a.lower, b.upper), (b.lower, a.upper))
    )
    if any(gap is not None and gap > 0 for gap in after):
        return True
    open_ended = Range() in (a, b) or (not a.lower and not b.upper) or (not b.lower and not a.upper)
    near = _gap(a.lower, b.lower, values, scope) is not None or _gap(a.upper, b.upper, values, scope) is not None
    return bool(a.step and a.step == b.step and a.lower != b.lower) or not (near or open_ended)


def _within(gap: int, dummies: list, callee: Scope) -> bool:  # type: ignore[type-arg]
    lengths = [
        bounds[0][1] - bounds[0][0] + 1 if (bounds := constant_bounds(each.symbol, callee)) else None
        for each in dummies
        if each and each.symbol.shape
    ]
    return any(length is None or length == 1 or gap < length for length in lengths)
