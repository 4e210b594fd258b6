"""Applies host statements and calls to the host and device copies of all arrays, and reports the faults."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, references
from psybuild.program.arrays.data import ARRAY, Datum, Located, locate
from psybuild.program.arrays.sections import Section
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.names import Scope, Variable
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Finding, Related
from psybuild.verify.device.copies import HELD, Copies, Fault, Piece, distinct
from psybuild.verify.device.frames import Frame, footprint
from psybuild.verify.device.moves import declared_on_device

State = Mapping[Datum, frozenset[Copies]]  # for each array, its distinct states over the paths to here
Outcome = tuple[Copies, Fault | None]
Change = Callable[[Copies], Outcome]
_FIXES = {
    "stale-on-host": "update the host's copy first",
    "stale-on-device": "update the device's copy first",
    "not-present": "put it on the device first",
    "lost-result": "copy it out when it leaves the device",
    "partial-copy": "copy it in as well, or copy out only what is written",
    "host-address": "map the component as well, or use it through an associate name",
}


def joined(states: list[State], start: Callable[[Datum], frozenset[Copies]]) -> State | None:
    """The state where several paths meet; None if there are none. `start` gives an array's state on entry."""
    if not states[1:]:
        return next(iter(states), None)
    merged = {}
    for datum in {datum for state in states for datum in state}:
        on_paths = {state.get(datum) or start(datum) for state in states}
        merged[datum] = on_paths.pop() if len(on_paths) == 1 else distinct(chain.from_iterable(on_paths))
    return merged


def is_on_device(datum: Datum, state: State) -> bool:
    """Whether it is on the device on some path."""
    return any(copies.holds for copies in state.get(datum, ()))


class Events:
    def __init__(self, root: Frame, allowed: Collection[Datum] | None) -> None:
        """`allowed` arrays may be on the device on entry, with only that copy current. None if nothing is known."""
        self._root = root
        self._allowed = allowed
        self.touched: set[Datum] = set()
        self.scalars: set[Datum] = set()  # those that a data clause has named; no others are followed
        self.findings: dict[tuple[str, int, str], Finding] = {}

    def start(self, datum: Datum) -> frozenset[Copies]:
        """The possible states of an array on entry to the routine where the walk began."""
        variable = self._root.seen[datum].variable
        routine = self._root.routine
        is_own = variable.kind == "local" and datum.root.startswith(f"@{routine.key}")
        is_closed = (
            routine.unit.kind == "program"
            or is_own
            or (variable.kind == "local" and variable.scope.unit is not routine.unit.host)
        )
        has_value = bool(variable.symbol.initial) or not (is_closed or variable.has("intent(out)"))
        if self._allowed is not None:
            resident = Copies(HELD, has_value=True, changed=routine.unit.line)
            return frozenset([Copies(), resident] if datum in self._allowed else [Copies()])
        if variable.name in declared_on_device(variable.scope.unit):
            return frozenset([Copies(HELD, has_value=has_value)])
        return frozenset([Copies(is_assumed=not is_closed, has_value=has_value)])

    def apply(self, datum: Datum, change: Change, line: int, frame: Frame, state: State) -> State:
        self.touched.add(datum)
        results = [change(each) for each in state.get(datum) or self.start(datum)]
        if faults := [fault for _, fault in results if fault]:
            is_sure = len(faults) == len(results) and all(each.is_sure for each in faults)
            is_sure &= not any(each.is_pointed_at for each, _ in results)
            self.report(datum, min(faults)._replace(is_sure=is_sure), line, frame)
        return {**state, datum: distinct(made for made, _ in results)}

    def report(self, datum: Datum, fault: Fault, line: int, frame: Frame) -> None:
        name = frame.seen[datum].name
        routine, at = frame.call or (frame.routine.unit.name, line)
        message = f"'{name}' {fault.what}"
        if frame.call:
            message += f", in '{frame.routine.unit.name}'"
        related = (Related(fault.line, f"'{name}' is written here"),) if fault.line > 0 else ()
        made = Finding(
            fault.check,
            VIOLATION if fault.is_sure else NOT_PROVEN,
            routine,
            at,
            name,
            message,
            _FIXES[fault.check],
            at,
            related,
        )
        if fault.is_sure or (fault.check, at, name) not in self.findings:
            self.findings[fault.check, at, name] = made

    def line_in_root(self, line: int, frame: Frame) -> int:
        return frame.call[1] if frame.call else line

    def host(self, statements: s.Body, scope: Scope, frame: Frame, state: State) -> State:
        """Apply the reads and writes of statements that run on the host.

        Section bounds use the values that variables have at the first statement that uses an array on the device.
        """
        using = (at for at, x in enumerate(statements[:-1]) if self._matters(x, scope, frame, state))
        start = next(using, len(statements) - 1)
        for part in (statements[:start], statements[start:]):
            if part:
                state = self._apply_footprint(part, scope, frame, state)
        return state

    def _apply_footprint(self, statements: s.Body, scope: Scope, frame: Frame, state: State) -> State:
        found = footprint(statements, scope)
        for datum, pieces in frame.pieces(found.exposed, scope, None, self.scalars).items():
            line = _first_line(statements, frame.seen[datum])
            for piece in pieces:
                state = self.apply(datum, reading(piece), line, frame, state)
        for datum, pieces in frame.pieces(found.written, scope, found.certain, self.scalars).items():
            line = self.line_in_root(_first_line(statements, frame.seen[datum]), frame)
            for piece in pieces:
                state = self.apply(datum, _writing(piece, line), line, frame, state)
        changed = [variable.name for variable in found.written if variable.scalar]
        return self.forget(changed, scope, state)

    def _matters(self, statement: s.Statement, scope: Scope, frame: Frame, state: State) -> bool:
        found = footprint((statement,), scope)
        data = (*frame.pieces(found.exposed, scope), *frame.pieces(found.written, scope))
        return any(each.holds for datum in data for each in state.get(datum) or self.start(datum))

    def forget(self, names: Iterable[str] | None, scope: Scope, state: State) -> State:
        """Drop the bounds of the sections that use these variables, or of all sections if `names` is None."""
        changed: set[str] = set()  # a bound may name a variable in either way
        for name in names or ():
            if name and (variable := scope.variable(name)):
                changed |= {name, variable.identity}

        def is_void(section: Section) -> bool:
            ends = [end for span in section.flat for end in span if end]
            return names is None or any(ref.name in changed for end in ends for ref in references(end.expr))

        result = dict(state)
        if changed or names is None:
            for datum, kinds in state.items():
                if any(copies.fetched or copies.dirty for copies in kinds):
                    result[datum] = distinct(copies.forgetting(is_void) for copies in kinds)
        return result

    def allocation(self, action: s.Action, scope: Scope, frame: Frame, state: State) -> State:
        for located in filter(None, (locate(ref, scope) for ref in action.writes)):
            if located.kind == ARRAY and (datum := frame.datum(located)):
                self.touched.add(datum)
                is_declared = located.variable.name in declared_on_device(located.variable.scope.unit)
                has_value = bool(action.sources) and self._allowed is None
                state = {**state, datum: frozenset([Copies(HELD if is_declared else 0, has_value=has_value)])}
        return state

    def renamed(self, new: Expr, old: Expr, is_moved: bool, scope: Scope, frame: Frame, state: State) -> State:
        """Apply a pointer assignment or, if `is_moved`, a `move_alloc`."""
        target = _array_named(new, scope, frame)
        source = _array_named(old, scope, frame)
        kinds = (state.get(source) or self.start(source)) if source else frozenset([Copies(is_assumed=True)])
        if not is_moved:
            kinds = frozenset(copies._replace(is_pointed_at=True) for copies in kinds)
        result = dict(state)
        if source:
            self.touched.add(source)
            result[source] = frozenset([Copies()]) if is_moved else kinds
        if target:
            self.touched.add(target)
            result[target] = kinds
        return result

    def trusted(
        self,
        call: s.Call,
        name: str,
        bound: dict[str, Datum | None],
        copied: set[Datum | None],
        allowed: Collection[Datum],
        scope: Scope,
        frame: Frame,
        state: State,
    ) -> State:
        """Apply a call without following it, for a callee that has update directives of its own.

        Such a callee needs the device's copies current, and leaves them so, except for arguments that are `copied`.
        """
        found = footprint(
            (s.Action(call.line, "print", (call.callee,)),) if _is_function(call, scope) else (call,), scope
        )
        written = frame.pieces(found.written, scope, found.certain)
        for datum in sorted({*frame.pieces(found.exposed, scope), *written}):
            if datum in copied:
                for piece in written.get(datum, ()) if datum not in allowed else ():
                    state = self.apply(datum, _writing(piece, call.line), call.line, frame, state)
                continue
            inner = [Datum(dummy, datum.path[len(x.path) :]) for dummy, x in bound.items() if x and x.meets(datum)]
            is_allowed = any(each in allowed for each in (*inner, datum)) or not (
                inner or frame.seen[datum].variable.static
            )

            def change(copies: Copies, sets: bool = datum in written, is_allowed: bool = is_allowed) -> Outcome:
                fault = copies.behind(True, f"is given to '{name}', but the host has newer values than the device")
                if copies.holds and not is_allowed:
                    fault = Fault("stale-on-host", False, f"may be on the device, which '{name}' does not allow for")
                if sets and not copies.holds:
                    return copies._replace(changed=0, fetched=frozenset()), fault
                return copies.written_on_device("", call.line) if sets else copies, fault

            state = self.apply(datum, change, call.line, frame, state)
        return self.forget([each.name for each in found.written if each.scalar], scope, state)

    def ended(self, state: State) -> None:
        """Check the state that the routine leaves to its callers."""
        unit = self._root.routine.unit
        for datum in sorted(state) if unit.kind != "program" else ():
            variable = self._root.seen[datum].variable

            def change(copies: Copies, variable: Variable = variable) -> Outcome:
                if self._allowed is not None and copies.holds:
                    return copies, copies.behind(True, "is left with newer values on the host than on the device")
                is_wanted = variable.kind == "dummy" or (variable.static and self._allowed is None)
                if copies.changed and not copies.holds and is_wanted and not copies.is_scratch:
                    is_sure = variable.has("intent(out)", "intent(inout)") and not copies.fetched
                    return copies, Fault(
                        "lost-result", is_sure, "is written on the device, and never copied back", copies.changed
                    )
                return copies, None

            lines = [each.changed for each in state[datum] if each.changed and not each.holds]
            self.apply(datum, change, min(lines, default=unit.end_line), self._root, state)


def reading(piece: Piece) -> Change:
    return lambda copies: (copies, copies.read_on_host(piece))


def _writing(piece: Piece, line: int) -> Change:
    return lambda copies: (copies.written_on_host(piece, line), None)


def _is_function(call: s.Call, scope: Scope) -> bool:
    callee = callee_of(call.callee, scope, True)
    return bool(callee and any(each.unit.result for each in callee.specifics))


def _array_named(expr: Expr, scope: Scope, frame: Frame) -> Datum | None:
    located = locate(expr, scope) if isinstance(expr, Ref) and not callee_of(expr, scope) else None
    return frame.datum(located) if located and located.kind == ARRAY else None


def _first_line(statements: s.Body, located: Located) -> int:
    """The line of the first statement that names the array, or else of the first call."""
    names = (located.variable.name, *located.datum.path[-1:])
    for statement in s.walk(statements):
        parts = (part for ref in references(*s.expressions(statement)) for part in ref.parts)
        if any(part.name in names for part in parts):
            return statement.line
    calls = (statement.line for statement in s.walk(statements) if isinstance(statement, s.Call))
    return next(calls, statements[0].line)
