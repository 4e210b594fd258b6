"""From a file's routines to their `Survey`."""

import re
from collections.abc import Iterable
from itertools import combinations

from psybuild.costs import SHORT_TRIPS
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, references
from psybuild.program.arrays.actuals import evident_overlap, is_start, passed_storage, possible_overlaps
from psybuild.program.arrays.aliasing import element_type
from psybuild.program.dataflow.access import WRITING, Mode
from psybuild.program.dataflow.accesses import operands_of, side_effects_of
from psybuild.program.dataflow.call_sites import ResolvedCall, resolve_call
from psybuild.program.dataflow.callee_summaries import passed_procedures
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.program.linked.survey import (
    OUTPUT,
    Routine,
    Site,
    Store,
    Survey,
    kernel_types,
    may_not_end,
    repeats,
    stop_message,
    words_in,
)
from psybuild.program.scopes.constants import constant, constant_text
from psybuild.program.scopes.names import Procedure, Scope
from psybuild.program.summary import Overlap

_SETS_MODES = re.compile(r"callieee_set_(rounding_mode|underflow_mode|halting_mode|status|modes)\(")
_READS_FLAGS = re.compile(r"callieee_get_flag\(")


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
        self._scope = scope
        self._found = found
        self._routine = _described(scope)
        self._repeats: dict[s.Do, bool] = {}

    def run(self) -> None:
        scope = self._scope
        unit = self._scope.unit
        for symbol in scope.declarations.symbols.values():
            is_scalar = symbol.type == "integer" and not symbol.shape and "parameter" not in symbol.attributes
            if symbol.initial and is_scalar and (variable := scope.variable(symbol.name)):
                self._store(variable.identity, constant_text(symbol.initial, scope))
        definitions = " ".join(line.source.text for lines in unit.types.values() for line in lines)
        bound = [name for name in words_in(definitions) if name in unit.routines]
        self._escape(scope.program.scope(unit.routines[name]) for name in bound)
        if not unit.is_routine:
            return
        self._found.routines.append(self._routine)
        self._routine.is_public = _is_public(scope)
        self._routine.may_not_end = may_not_end(unit.body)
        self._routine.arrays = _dummy_arrays(scope)
        if unit.binding or unit.entries:
            self._escape([scope])
        self._walk(unit.body, scope, (), parallel=False)

    def _escape(self, procedures: Iterable[Scope]) -> None:
        self._found.escaping |= dict.fromkeys(each.key for each in procedures)

    def _store(self, identity: str, value: Store) -> None:
        if identity:
            capped = min(value, SHORT_TRIPS + 1) if isinstance(value, int) else value
            self._found.stores.setdefault(identity, {})[capped] = None

    def _walk(self, body: s.Body, scope: Scope, loops: tuple[s.Do, ...], parallel: bool) -> None:
        for written in body:
            x = with_explicit_calls(written, scope)
            self._statement(x, scope)
            for ref in references(*s.expressions(x)):
                if call := resolve_call(ref, scope, isinstance(x, s.Call) and ref == x.callee):
                    self._call(call, loops, parallel)
            if isinstance(x, s.Do):
                self._routine.has_loops = True
                self._walk(x.body, scope, (*loops, x), parallel or x.kind != "do")
            elif inner := s.nested(x):
                threads = isinstance(x, s.Construct) and x.directive.api == "omp" and not x.directive.has("target data")
                self._walk(inner, scope.block(x) if isinstance(x, s.Block) else scope, loops, parallel or threads)

    def _statement(self, x: s.Statement, scope: Scope) -> None:
        if isinstance(x, s.Assign):
            if identity := _integer(x.target, scope):
                self._store(identity, _stored(x.value, scope))
            target = scope.find(x.value.name) if x.pointer and isinstance(x.value, Ref) else None
            if isinstance(target, Procedure):
                self._escape(target.specifics)
        elif isinstance(x, s.Jump) and x.kind == "stop":
            self._routine.stops[stop_message(x, self._scope)] = None
        elif isinstance(x, s.Do) and x.variable and (counter := scope.variable(x.variable)):
            self._store(counter.identity, None)
        elif isinstance(x, s.Action):
            if x.keyword in ("write", "print") and side_effects_of(x, scope).ordered:
                self._routine.stops[OUTPUT] = None
            for operand in operands_of(x, scope):
                if operand.mode is not Mode.READ:
                    self._store(_integer(operand.expr, scope), None)

    def _call(self, call: ResolvedCall, loops: tuple[s.Do, ...], parallel: bool) -> None:
        callee = call.callee
        scope = call.scope
        self._escape(passed_procedures(call.ref, scope))
        if callee.library and not call.is_statement:
            return
        has_body = callee.specifics and not any(each.unit.interface_only for each in callee.specifics)
        if not (has_body or callee.library or callee.maybe_data):
            self._found.unseen[callee.name] = None
        if call.is_statement and not has_body:
            self._routine.stops[OUTPUT] = None
        for argument in call.arguments:
            if argument.mode in WRITING:
                self._store(_integer(argument.expr, scope), None)
        for specific in callee.specifics:
            actuals = callee.actuals(specific, call.ref)
            self._pass_integers(actuals, scope, specific)
            if not specific.unit.interface_only:
                repeating = sum(map(self._is_repeating, loops))
                self._routine.sites[_site(actuals, scope, specific, len(loops), repeating, parallel)] = None

    def _pass_integers(self, actuals: dict[str, Expr], scope: Scope, callee: Scope) -> None:
        is_seen = not callee.unit.interface_only
        for name, actual in actuals.items():
            dummy = callee.variable(name)
            if not (dummy and dummy.symbol.type == "integer" and dummy.scalar):
                continue
            if is_seen:
                self._store(dummy.identity, _stored(actual, scope))
            if not dummy.has("intent(in)", "value"):
                self._store(_integer(actual, scope), dummy.identity if is_seen else None)

    def _is_repeating(self, loop: s.Do) -> bool:
        if loop not in self._repeats:
            self._repeats[loop] = repeats(loop)
        return self._repeats[loop]


def _described(scope: Scope) -> Routine:
    """A routine with what its lines alone show."""
    unit = scope.unit
    directives = [line.directive for line in unit.lines if line.directive and line.directive.api == "omp"]
    orphaned = bool(directives) and not any(each.has("parallel", "target", "simd") for each in directives)
    reads_flags = any(_READS_FLAGS.search(line.text) for line in unit.lines)
    uses_ieee_itself = any(line.text.startswith("use") and "ieee_" in line.text for line in unit.specification)
    return Routine(
        scope.key,
        unit.name,
        is_main=unit.kind == "program",
        shares_work=orphaned or bool(kernel_types(unit)),
        has_loops=False,
        reads_flags=reads_flags,
        reads_callers_flags=reads_flags and not uses_ieee_itself,
        sets_modes=any(_SETS_MODES.search(line.text) for line in unit.lines),
    )


def _integer(expr: Expr, scope: Scope) -> str:
    """The identity of the integer scalar variable that an expression names, or ""."""
    variable = scope.variable(expr.name) if isinstance(expr, Ref) and expr.bare else None
    fits = variable and variable.symbol.type == "integer" and variable.scalar and not variable.has("parameter")
    return variable.identity if variable and fits else ""


def _stored(value: Expr, scope: Scope) -> Store:
    known = constant(value, scope)
    return known if known is not None else _integer(value, scope) or None


def _site(actuals: dict[str, Expr], scope: Scope, callee: Scope, loops: int, repeating: int, parallel: bool) -> Site:
    by_reference = {}
    for name, actual in actuals.items():
        dummy = callee.variable(name)
        if dummy and not dummy.has("value") and isinstance(actual, Ref) and not callee_of(actual, scope):
            by_reference[name] = actual
    passed = passed_storage(by_reference, scope, callee)
    return Site(
        callee.key,
        loops,
        repeating,
        parallel,
        overlaps=_evident_overlaps(by_reference, scope, callee),
        handed=_handed(by_reference, scope),
        passed=tuple(passed.values()),
        may_overlap=tuple(possible_overlaps(passed, by_reference, scope, callee)),
    )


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
    unit = routine.unit
    host = routine.host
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
