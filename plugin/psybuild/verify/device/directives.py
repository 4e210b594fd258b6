"""Applies data directives and kernels to the host and device copies of all arrays."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Part, Ref, references
from psybuild.program.callees import callee_of
from psybuild.program.data import ARRAY, SCALAR, Datum, locate
from psybuild.program.expression_types import declarations_along
from psybuild.program.names import Scope, scoped
from psybuild.program.sections import Section
from psybuild.verify.device.copies import HELD, Copies, Fault, Piece
from psybuild.verify.device.events import Change, Events, Outcome, State, reading
from psybuild.verify.device.frames import Frame, gaps_in, kernel_footprint
from psybuild.verify.device.moves import (
    ENTER,
    EXIT,
    KERNEL,
    Move,
    is_declared,
    kind_of,
    moves_of,
    privates_of,
    shared_scalars,
)

_OWN = ("private", "firstprivate", "lastprivate", "reduction", "is_device_ptr", "has_device_addr", "deviceptr")


class Directives:
    def __init__(self, events: Events) -> None:
        self._events = events

    def _moves(self, x: s.Construct, scope: Scope, frame: Frame) -> list[tuple[Move, Datum, Piece]]:
        """The data movements that a directive's clauses name, and those that a kernel implies."""
        named = [
            (move, found[0], found[2]) for move in moves_of(x.directive) if (found := frame.named(move.ref, scope))
        ]
        self._events.scalars.update(y for _, y, _ in named if frame.seen[y].kind == SCALAR and not y.path)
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
        found = kernel_footprint(x, scope)
        own = {name for each in s.walk((x,)) if isinstance(each, s.Construct) for name in each.directive.items(*_OWN)}
        read = frame.pieces(found.exposed, scope)
        written = frame.pieces(found.written, scope, found.certain)
        owned = {
            frame.datum(located)
            for name in own
            if name.isidentifier() and (located := locate(Ref((Part(name),)), scope))
        }
        return {datum: (read.get(datum, []), written.get(datum, [])) for datum in sorted({*read, *written} - owned)}

    def _entering(self, move: Move, piece: Piece) -> Change:
        def change(copies: Copies) -> Outcome:
            if move.must_be_there and not copies.holds:
                return _held(copies)
            made = copies.entered(move.enters)
            return made.pushed(piece) if move.is_always and move.enters and copies.holds else (made, None)

        return change

    def _leaving(self, move: Move, piece: Piece, is_final: bool = False) -> Change:
        def change(copies: Copies) -> Outcome:
            copies, fault = copies.pulled(piece) if move.is_always and move.leaves and copies.holds else (copies, None)
            made, other = copies.left(Piece(Section(piece.section.variable)) if move.leaves else None, is_final)
            return made, fault or other

        return change

    def opened(self, x: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        for move, datum, piece in self._moves(x, scope, frame):
            state = self._events.apply(datum, self._entering(move, piece), x.line, frame, state)
        return state

    def closed(self, x: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        for move, datum, piece in sorted(self._moves(x, scope, frame), key=lambda each: each[0].leaves):
            whole = piece.is_whole or frame.seen[datum].kind != ARRAY
            state = self._events.apply(
                datum, _as_part(self._leaving(move, piece), whole), x.end_line or x.line, frame, state
            )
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
            state = self._events.apply(
                datum, change if kind in (ENTER, EXIT) else _updating(move, piece), x.line, frame, state
            )
        return state

    def kernel(self, x: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        self._check_addresses(x, scope, frame, state)
        line = self._events.line_in_root(x.line, frame)
        for datum, (read, written) in self._used(x, scope, frame).items():
            holder = next(
                (each for each in sorted(state) if each.meets(datum) and any(y.holds for y in state[each])), datum
            )
            holder = datum if any(each.holds for each in state.get(datum, ())) else holder
            gaps = gaps_in(written, frame.seen[datum]) if holder == datum else "perhaps"

            def change(
                copies: Copies, read: list[Piece] = read, written: list[Piece] = written, gaps: str = gaps
            ) -> Outcome:
                return copies.written_on_device(gaps, line) if written else copies, copies.read_on_device(read)

            state = self._events.apply(holder, change, x.line, frame, state)
        return self._scalars_in(x, scope, frame, state)

    def _scalars_in(self, x: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        """Apply a kernel's uses of the followed scalars. One that it does not share gets the host's value."""
        found = kernel_footprint(x, scope)
        line = self._events.line_in_root(x.line, frame)
        shared = shared_scalars(x, frame.regions)
        private = privates_of(x)
        read = frame.pieces(found.exposed, scope, None, self._events.scalars)
        written = frame.pieces(found.written, scope, None, self._events.scalars)
        for datum in sorted(each for each in {*read, *written} if frame.seen[each].kind != ARRAY):
            name = frame.seen[datum].name
            pieces = read.get(datum, [])

            def change(copies: Copies, sets: bool = datum in written, pieces: list[Piece] = pieces) -> Outcome:
                made = copies.written_on_device("", line) if sets and copies.holds else copies
                return made, copies.read_on_device(pieces)

            if name in private:
                continue
            if (
                shared is None
                or is_declared(frame.seen[datum].variable)
                or any(frame.datum(y) == datum for each in shared if (y := locate(Ref((Part(each),)), scope)))
            ):
                state = self._events.apply(datum, change, x.line, frame, state)
            elif pieces:
                state = self._events.apply(datum, reading(pieces[0]), x.line, frame, state)
        return state

    def _check_addresses(self, x: s.Construct, scope: Scope, frame: Frame, state: State) -> None:
        """Report a kernel that follows an unmapped pointer or allocatable component, which holds a host address."""
        named = [found[0] for move in moves_of(x.directive) if (found := frame.named(move.ref, scope))]
        for y, inner in scoped(x.body, scope):
            for ref in (
                each for each in references(*s.expressions(y)) if each.parts[1:] and not callee_of(each, inner)
            ):
                variable = inner.variable(ref.name)
                located = locate(ref, inner)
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
                    self._events.report(datum, Fault("host-address", is_sure, what), y.line, frame)

    def _was_mapped(self, datum: Datum, state: State) -> bool:
        """Whether something other than the kernel mapped the array. The kernel implicitly maps only the structure."""
        return any(each.holds > 1 for each in state[datum])


def _held(copies: Copies) -> Outcome:
    """The state, and any fault, when a directive needs an array on the device that no visible code has put there."""
    if copies.is_assumed:
        return copies._replace(holds=HELD), None
    return Copies(HELD, has_value=copies.has_value), Fault(
        "not-present", True, "must be on the device here, and is not"
    )


def _updating(move: Move, piece: Piece) -> Change:
    def change(copies: Copies) -> Outcome:
        copies, fault = _held(copies) if move.must_be_there and not copies.holds else (copies, None)
        if not copies.holds:
            return copies._replace(dirty=frozenset()), None
        made, other = copies.pushed(piece) if move.enters else copies.pulled(piece)
        return made, fault or other

    return change


def _as_part(change: Change, is_whole: bool) -> Change:
    """Adapt a change for a mapped section: what is left unwritten is then not known, so no partial copy is reported."""
    return change if is_whole else lambda copies: change(copies._replace(is_unset=False))
