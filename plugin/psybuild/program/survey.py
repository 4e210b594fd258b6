"""What one file adds to the call graph: its routines' calls, and the constants that they give to integers."""

import re
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from psybuild.costs import SHORT_TRIPS
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, children, references, value_of
from psybuild.fortran.text import NAME
from psybuild.fortran.units import Unit
from psybuild.program.accesses import side_effects_of
from psybuild.program.actuals import Passed, evident_overlap, is_start, passed_storage, possible_overlaps
from psybuild.program.aliasing import element_type
from psybuild.program.callee_summaries import passed_procedures
from psybuild.program.callees import Callee, callee_of
from psybuild.program.constants import constant, constant_text
from psybuild.program.names import Procedure, Scope
from psybuild.program.operations import with_explicit_calls
from psybuild.program.summary import Overlap

# Among a routine's stops: it may have output, and it has a `stop` whose words may vary.
OUTPUT, VARYING = "output", "varying"
_SETS_MODES = re.compile(r"callieee_set_(rounding_mode|underflow_mode|halting_mode|status|modes)\(")
_READS_FLAGS = re.compile(r"callieee_get_flag\(")
Store = (
    int | str | None
)  # a value stored: a constant capped at SHORT_TRIPS + 1, a variable's identity, or None if unknown


class Site(NamedTuple):
    callee: str  # its key
    loops: int  # around the call
    repeats: int  # those of them that go over the same data again, as a time loop does
    parallel: bool  # inside a directive or `do concurrent`
    overlaps: tuple[Overlap, ...]
    handed: tuple[tuple[str, str, bool], ...]  # each dummy, its actual's identity, and whether that is passed whole
    passed: tuple[Passed, ...]
    may_overlap: tuple[tuple[str, str], ...]  # dummies, by identity


@dataclass
class Routine:
    key: str
    name: str
    is_main: bool
    shares_work: bool  # it has orphaned OpenMP directives, or is a kernel that a PSy layer may run in parallel
    has_loops: bool
    reads_flags: bool = False  # the IEEE flags, of which each thread has its own
    reads_callers_flags: bool = False  # with no `use` of its own, gfortran does not clear them on entry
    may_not_end: bool = False  # on bad data: it has a loop with no count
    sets_modes: bool = False  # floating-point modes
    is_public: bool = False  # code outside its file may call it
    arrays: dict[str, str] = field(default_factory=dict)  # the type of each dummy array or structure, by identity
    stops: dict[str, None] = field(default_factory=dict)  # its `stop` statements; OUTPUT if it may have output
    sites: dict[Site, None] = field(default_factory=dict)


@dataclass
class Survey:
    routines: list[Routine] = field(default_factory=list)
    stores: dict[str, dict[Store, None]] = field(default_factory=dict)  # by identity
    escaping: dict[str, None] = field(default_factory=dict)  # routines that may be called indirectly
    unseen: dict[str, None] = field(default_factory=dict)  # the names of the callees that have no body in sight
    unread: dict[str, None] = field(default_factory=dict)  # words in unreadable code, any of which may be a call


def words_in(text: str) -> dict[str, None]:
    return dict.fromkeys(sorted(set(re.findall(NAME, text.lower()))))


def stop_message(stop: s.Jump, routine: Scope) -> str:
    """What a `stop` says, or VARYING if that may vary."""
    lines = (line for line in routine.unit.lines if line.source.first <= stop.line <= line.source.last)
    said = " ".join(line.source.text for line in lines).lower().rpartition("stop")[2].strip()
    is_constant = re.fullmatch(r"""\d*|'[^']*'|"[^"]*\"""", said)
    return f"{stop.target} {said}" if is_constant else VARYING


def may_not_end(body: s.Body) -> bool:
    """Whether the statements have a loop with no count, or a jump backwards."""
    labels = set()
    for x in s.walk(body):
        if isinstance(x, s.Label):
            labels.add(x.label)
        elif (isinstance(x, s.Do) and not x.variable) or (isinstance(x, s.Jump) and x.target in labels):
            return True
    return False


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
        self.routine.sets_modes = any(_SETS_MODES.search(line.text) for line in unit.lines)
        self.routine.reads_flags = any(_READS_FLAGS.search(line.text) for line in unit.lines)
        uses_its_own = any(line.text.startswith("use") and "ieee_" in line.text for line in unit.specification)
        self.routine.reads_callers_flags = self.routine.reads_flags and not uses_its_own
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
            self.routine.is_public = _is_public(scope)
            self.routine.may_not_end = may_not_end(unit.body)
            self.routine.arrays = _dummy_arrays(scope)
            self.found.escaping |= dict.fromkeys([scope.key] if unit.binding or unit.entries else [])
            self.walk(unit.body, scope, (), False)

    def store(self, identity: str, value: Store) -> None:
        self.found.stores.setdefault(identity, {})[min(value, SHORT_TRIPS + 1) if isinstance(value, int) else value] = (
            None
        )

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
            x = with_explicit_calls(written, scope)
            if isinstance(x, s.Assign):
                self.assignment(x, scope)
            elif isinstance(x, s.Jump) and x.kind == "stop":
                self.routine.stops[stop_message(x, self.scope)] = None
            elif isinstance(x, s.Action) and x.keyword in ("write", "print") and side_effects_of(x, scope).ordered:
                self.routine.stops[OUTPUT] = None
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
        has_body = callee.specifics and not any(each.unit.interface_only for each in callee.specifics)
        if not (has_body or callee.library or callee.maybe_data):
            self.found.unseen[callee.name] = None
        if statement and not has_body:
            self.routine.stops[OUTPUT] = None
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
            repeating = sum(self._repeats[loop] for loop in loops)
            passed = passed_storage(arrays, scope, specific)
            site = Site(
                specific.key,
                len(loops),
                repeating,
                parallel,
                _evident_overlaps(arrays, scope, specific),
                _handed(arrays, scope),
                tuple(passed.values()),
                tuple(possible_overlaps(passed, arrays, scope, specific)),
            )
            self.routine.sites[site] = None


def _evident_overlaps(actuals: dict[str, Ref], scope: Scope, callee: Scope) -> tuple[Overlap, ...]:
    pairs = ((a, b) for a, b in combinations(actuals, 2) if actuals[a].name == actuals[b].name)
    return tuple(filter(None, (evident_overlap(a, b, actuals, scope, callee) for a, b in pairs)))


def _handed(actuals: dict[str, Ref], scope: Scope) -> tuple[tuple[str, str, bool], ...]:
    found = []
    for name, actual in actuals.items():
        variable = scope.variable(actual.name)
        if variable is None or variable.has("parameter") or len(actual.parts) > 1:
            continue
        has_other_names = variable.kind != "local" or variable.scope.unit.routines
        if has_other_names and (actual.bare or is_start(actual, scope)):
            found.append((name, variable.identity, actual.bare))
    return tuple(found)


def _is_public(routine: Scope) -> bool:
    unit, host = routine.unit, routine.host
    if unit.host is None or host is None:
        return unit.kind != "program"
    if unit.host.is_routine:
        return False
    is_specific = any(unit.name in names for names in unit.host.generics.values())
    return is_specific or host.exported(unit.name) is not None


def _dummy_arrays(routine: Scope) -> dict[str, str]:
    names = {*routine.unit.arguments, *(name for names in routine.unit.entries.values() for name in names)}
    dummies = filter(None, map(routine.variable, sorted(names - {"*"})))
    return {each.identity: element_type(each) for each in dummies if not (each.scalar or each.has("value"))}
