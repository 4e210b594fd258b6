"""Applies statements and directives to the host and device copies of all arrays, and reports the faults."""

from collections.abc import Callable, Collection, Iterable, Mapping

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Part, Ref, references
from psybuild.program.callees import callee_of
from psybuild.program.data import ARRAY, Datum, Located, locate
from psybuild.program.expression_types import declarations_along
from psybuild.program.names import Scope, Variable, scoped
from psybuild.program.sections import Section
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Finding, Related
from psybuild.verify.device.copies import HELD, Copies, Fault, Piece, distinct
from psybuild.verify.device.frames import Frame, footprint, gaps_in
from psybuild.verify.device.moves import ENTER, EXIT, KERNEL, Move, declared_on_device, kind_of, moves_of

State = Mapping[Datum, frozenset[Copies]]  # for each array, its distinct states over the paths to here
Change = Callable[[Copies], tuple[Copies, Fault | None]]
_OWN = ("private", "firstprivate", "lastprivate", "reduction", "is_device_ptr", "has_device_addr", "deviceptr")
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
    data = {datum for each in states for datum in each}
    kinds = {datum: {each.get(datum) or start(datum) for each in states} for datum in data}
    return {
        datum: each.pop() if len(each) == 1 else distinct(x for some in each for x in some)
        for datum, each in kinds.items()
    }


class Events:
    def __init__(self, root: Frame, allowed: Collection[Datum] | None) -> None:
        """`allowed` arrays may be on the device on entry, with only that copy current. None if nothing is known."""
        self._root, self._allowed = root, allowed
        self.touched: set[Datum] = set()
        self.findings: dict[tuple[str, int, str], Finding] = {}

    def start(self, datum: Datum) -> frozenset[Copies]:
        """The possible states of an array on entry to the routine where the walk began."""
        variable, routine = self._root.seen[datum].variable, self._root.routine
        is_own = variable.kind == "local" and datum.root.startswith(f"@{routine.key}")
        is_closed = (
            routine.unit.kind == "program"
            or is_own
            or (variable.kind == "local" and variable.scope.unit is not routine.unit.host)
        )
        has_value = bool(variable.symbol.initial) or not (is_closed or variable.has("intent(out)"))
        if self._allowed is not None:
            held = [Copies(HELD, has_value=True, changed=routine.unit.line)] * (datum in self._allowed)
            return frozenset([Copies(), *held])
        if variable.name in declared_on_device(variable.scope.unit):
            return frozenset([Copies(HELD, has_value=has_value)])
        return frozenset([Copies(is_assumed=not is_closed, has_value=has_value)])

    def _apply(self, datum: Datum, change: Change, line: int, frame: Frame, state: State) -> State:
        self.touched.add(datum)
        results = [change(each) for each in state.get(datum) or self.start(datum)]
        if faults := [fault for _, fault in results if fault]:
            is_sure = len(faults) == len(results) and all(each.is_sure for each in faults)
            is_sure &= not any(each.is_pointed_at for each, _ in results)
            self.report(datum, min(faults)._replace(is_sure=is_sure), line, frame)
        return {**state, datum: distinct(made for made, _ in results)}

    def report(self, datum: Datum, fault: Fault, line: int, frame: Frame) -> None:
        name, (routine, at) = frame.seen[datum].name, frame.call or (frame.routine.unit.name, line)
        message = f"'{name}' {fault.what}" + f", in '{frame.routine.unit.name}'" * bool(frame.call)
        related = (Related(fault.line, f"'{name}' is written here"),) * (fault.line > 0)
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

    def _line(self, line: int, frame: Frame) -> int:
        return frame.call[1] if frame.call else line

    def host(self, statements: s.Body, scope: Scope, frame: Frame, state: State) -> State:
        """Apply the reads and writes of statements that run on the host.

        Section bounds use the values that variables have at the first statement that uses an array on the device.
        """
        start = next(
            (at for at, x in enumerate(statements[:-1]) if self._matters(x, scope, frame, state)), len(statements) - 1
        )
        for part in filter(None, (statements[:start], statements[start:])):
            found = footprint(part, scope)
            for datum, pieces in frame.pieces(found.exposed, scope).items():
                for piece in pieces:
                    state = self._apply(datum, _reading(piece), _first_line(part, frame.seen[datum]), frame, state)
            for datum, pieces in frame.pieces(found.written, scope, found.certain).items():
                line = self._line(_first_line(part, frame.seen[datum]), frame)
                for piece in pieces:
                    state = self._apply(datum, _writing(piece, line), line, frame, state)
            state = self.forget([each.name for each in found.written if each.scalar], scope, state)
        return state

    def _matters(self, x: s.Statement, scope: Scope, frame: Frame, state: State) -> bool:
        found = footprint((x,), scope)
        data = (*frame.pieces(found.exposed, scope), *frame.pieces(found.written, scope))
        return any(each.holds for datum in data for each in state.get(datum) or self.start(datum))

    def forget(self, names: Iterable[str] | None, scope: Scope, state: State) -> State:
        """Drop the bounds of the sections that use these variables, or of all sections if `names` is None."""
        spelt = {x for name in names or () if name and (each := scope.variable(name)) for x in (name, each.identity)}

        def is_void(section: Section) -> bool:
            ends = [end for span in section.flat for end in span if end]
            return names is None or any(ref.name in spelt for end in ends for ref in references(end.expr))

        partial = (
            (datum for datum, each in state.items() if any(x.fetched or x.dirty for x in each))
            if spelt or names is None
            else ()
        )
        return {**state, **{datum: distinct(x.forgetting(is_void) for x in state[datum]) for datum in partial}}

    def allocation(self, x: s.Action, scope: Scope, frame: Frame, state: State) -> State:
        for located in filter(None, (locate(ref, scope) for ref in x.writes)):
            if located.kind == ARRAY and (datum := frame.datum(located)):
                self.touched.add(datum)
                is_declared = located.variable.name in declared_on_device(located.variable.scope.unit)
                state = {
                    **state,
                    datum: frozenset([Copies(HELD * is_declared, has_value=bool(x.reads) and self._allowed is None)]),
                }
        return state

    def renamed(self, new: Expr, old: Expr, is_moved: bool, scope: Scope, frame: Frame, state: State) -> State:
        """Apply a pointer assignment or, if `is_moved`, a `move_alloc`."""
        found = (
            locate(each, scope) if isinstance(each, Ref) and not callee_of(each, scope) else None for each in (new, old)
        )
        target, source = (frame.datum(each) if each and each.kind == ARRAY else None for each in found)
        self.touched.update(filter(None, (target, source)))
        was = (state.get(source) or self.start(source)) if source else frozenset([Copies(is_assumed=True)])
        now = was if is_moved else frozenset(each._replace(is_pointed_at=True) for each in was)
        changes = ((source, frozenset([Copies()]) if is_moved else now), (target, now))
        return {**state, **{datum: each for datum, each in changes if datum}}

    def _moves(self, x: s.Construct, scope: Scope, frame: Frame) -> list[tuple[Move, Datum, Piece]]:
        """The data movements that a directive's clauses name, and those that a kernel implies."""
        named = [
            (move, found[0], found[2]) for move in moves_of(x.directive) if (found := frame.named(move.ref, scope))
        ]
        if kind_of(x.directive) != KERNEL:
            return named
        needs = "present" in (x.directive.argument("default") or x.directive.argument("defaultmap") or "")
        implied = [datum for datum in self._used(x, scope, frame) if not any(datum.meets(each) for _, each, _ in named)]
        return [
            *named,
            *(
                (Move(Ref(()), "tofrom", must_be_there=needs), datum, Piece(Section(frame.nowhere)))
                for datum in implied
            ),
        ]

    def _used(self, x: s.Construct, scope: Scope, frame: Frame) -> dict[Datum, tuple[list[Piece], list[Piece]]]:
        """What a kernel reads and writes of the arrays that it shares."""
        found = footprint(x.body, scope)
        own = {name for each in s.walk((x,)) if isinstance(each, s.Construct) for name in each.directive.items(*_OWN)}
        read, written = frame.pieces(found.exposed, scope), frame.pieces(found.written, scope, found.certain)
        owned = {
            frame.datum(located)
            for name in own
            if name.isidentifier() and (located := locate(Ref((Part(name),)), scope))
        }
        return {datum: (read.get(datum, []), written.get(datum, [])) for datum in sorted({*read, *written} - owned)}

    def _entering(self, move: Move, piece: Piece) -> Change:
        def change(copies: Copies) -> tuple[Copies, Fault | None]:
            if move.must_be_there and not copies.holds:
                return _held(copies)
            made = copies.entered(move.enters)
            return made.pushed(piece) if move.is_always and move.enters and copies.holds else (made, None)

        return change

    def _leaving(self, move: Move, piece: Piece, is_final: bool = False) -> Change:
        def change(copies: Copies) -> tuple[Copies, Fault | None]:
            copies, fault = copies.pulled(piece) if move.is_always and move.leaves and copies.holds else (copies, None)
            made, other = copies.left(Piece(Section(piece.section.variable)) if move.leaves else None, is_final)
            return made, fault or other

        return change

    def opened(self, x: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        for move, datum, piece in self._moves(x, scope, frame):
            state = self._apply(datum, self._entering(move, piece), x.line, frame, state)
        return state

    def closed(self, x: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        for move, datum, piece in sorted(self._moves(x, scope, frame), key=lambda each: each[0].leaves):
            whole = piece.is_whole or frame.seen[datum].kind != ARRAY
            state = self._apply(datum, _as_part(self._leaving(move, piece), whole), x.end_line or x.line, frame, state)
        return state

    def standalone(self, x: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        kind = kind_of(x.directive)
        for move, datum, piece in self._moves(x, scope, frame):
            is_final = move.way == "delete" or bool(x.directive.all("finalize"))
            change = (
                self._entering(move, piece)
                if kind == ENTER
                else _as_part(self._leaving(move, piece, is_final), piece.is_whole)
            )
            state = self._apply(
                datum, change if kind in (ENTER, EXIT) else _updating(move, piece), x.line, frame, state
            )
        return state

    def kernel(self, x: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        self._check_addresses(x, scope, frame, state)
        line = self._line(x.line, frame)
        for datum, (read, written) in self._used(x, scope, frame).items():
            holder = next(
                (each for each in sorted(state) if each.meets(datum) and any(y.holds for y in state[each])), datum
            )
            holder = datum if any(each.holds for each in state.get(datum, ())) else holder
            gaps = gaps_in(written, frame.seen[datum]) if holder == datum else "perhaps"

            def change(
                copies: Copies, read: list[Piece] = read, written: list[Piece] = written, gaps: str = gaps
            ) -> tuple[Copies, Fault | None]:
                return copies.written_on_device(gaps, line) if written else copies, copies.read_on_device(read)

            state = self._apply(holder, change, x.line, frame, state)
        return state

    def _check_addresses(self, x: s.Construct, scope: Scope, frame: Frame, state: State) -> None:
        """Report a kernel that follows an unmapped pointer or allocatable component, which holds a host address."""
        named = [found[0] for move in moves_of(x.directive) if (found := frame.named(move.ref, scope))]
        for y, inner in scoped(x.body, scope):
            for ref in (
                each for each in references(*s.expressions(y)) if each.parts[1:] and not callee_of(each, inner)
            ):
                variable, located = inner.variable(ref.name), locate(ref, inner)
                along = declarations_along(ref, variable)[1:] if variable else []
                links = [
                    (at, each) for at, (each, _) in enumerate(along, 1) if each.attributes & {"pointer", "allocatable"}
                ]
                if not (links and located and (datum := frame.datum(located))):
                    continue
                link = Datum(
                    datum.root,
                    datum.path[: len(datum.path) - len(along) + links[-1][0]] if located.kind != ARRAY else datum.path,
                )
                there = (
                    each
                    for each in state
                    if any(z.holds for z in state[each])
                    and (each in named or each != datum or self._was_mapped(each, state))
                )
                holders = [each for each in there if each.meets(datum)]
                is_callers = any(z.holds == HELD for each in holders for z in state[each])
                if not (is_callers or any(len(each.path) >= len(link.path) for each in holders)):
                    is_sure = "pointer" in links[-1][1].attributes or x.directive.api == "acc"
                    is_sure &= bool(holders) and not any(z.is_assumed for each in holders for z in state[each])
                    what = "is reached on the device through an address of the host's"
                    self.report(datum, Fault("host-address", is_sure, what), y.line, frame)

    def _was_mapped(self, datum: Datum, state: State) -> bool:
        """Whether something other than the kernel mapped the array. The kernel implicitly maps only the structure."""
        return any(each.holds > 1 for each in state[datum])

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
                    state = self._apply(datum, _writing(piece, call.line), call.line, frame, state)
                continue
            inner = [Datum(dummy, datum.path[len(x.path) :]) for dummy, x in bound.items() if x and x.meets(datum)]
            is_allowed = any(each in allowed for each in (*inner, datum)) or not (
                inner or frame.seen[datum].variable.static
            )

            def change(
                copies: Copies, sets: bool = datum in written, is_allowed: bool = is_allowed
            ) -> tuple[Copies, Fault | None]:
                fault = copies.behind(True, f"is given to '{name}', but the host has newer values than the device")
                if copies.holds and not is_allowed:
                    fault = Fault("stale-on-host", False, f"may be on the device, which '{name}' does not allow for")
                if sets and not copies.holds:
                    return copies._replace(changed=0, fetched=frozenset()), fault
                return copies.written_on_device("", call.line) if sets else copies, fault

            state = self._apply(datum, change, call.line, frame, state)
        return self.forget([each.name for each in found.written if each.scalar], scope, state)

    def ended(self, state: State) -> None:
        """Check the state that the routine leaves to its callers."""
        unit = self._root.routine.unit
        for datum in sorted(state) if unit.kind != "program" else ():
            variable = self._root.seen[datum].variable

            def change(copies: Copies, variable: Variable = variable) -> tuple[Copies, Fault | None]:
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
            self._apply(datum, change, min(lines, default=unit.end_line), self._root, state)


def _reading(piece: Piece) -> Change:
    return lambda copies: (copies, copies.read_on_host(piece))


def _writing(piece: Piece, line: int) -> Change:
    return lambda copies: (copies.written_on_host(piece, line), None)


def _held(copies: Copies) -> tuple[Copies, Fault | None]:
    """The state, and any fault, when a directive needs an array on the device that no visible code has put there."""
    if copies.is_assumed:
        return copies._replace(holds=HELD), None
    return Copies(HELD, has_value=copies.has_value), Fault(
        "not-present", True, "must be on the device here, and is not"
    )


def _updating(move: Move, piece: Piece) -> Change:
    def change(copies: Copies) -> tuple[Copies, Fault | None]:
        copies, fault = _held(copies) if move.must_be_there and not copies.holds else (copies, None)
        if not copies.holds:
            return copies._replace(dirty=frozenset()), None
        made, other = copies.pushed(piece) if move.enters else copies.pulled(piece)
        return made, fault or other

    return change


def _as_part(change: Change, is_whole: bool) -> Change:
    """Adapt a change for a mapped section: what is left unwritten is then not known, so no partial copy is reported."""
    return change if is_whole else lambda copies: change(copies._replace(is_unset=False))


def _is_function(call: s.Call, scope: Scope) -> bool:
    callee = callee_of(call.callee, scope, True)
    return bool(callee and any(each.unit.result for each in callee.specifics))


def _first_line(statements: s.Body, located: Located) -> int:
    names = (located.variable.name, *located.datum.path[-1:])
    naming = (
        x.line
        for x in s.walk(statements)
        if any(part.name in names for ref in references(*s.expressions(x)) for part in ref.parts)
    )
    return next(naming, 0) or next((x.line for x in s.walk(statements) if isinstance(x, s.Call)), statements[0].line)
