"""Applies data directives and kernels to the host and device copies of all arrays."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Part, Ref
from psybuild.program.arrays.data import ARRAY, SCALAR, Datum, locate
from psybuild.program.arrays.sections import Section
from psybuild.program.scopes.names import Scope
from psybuild.verify.device.addresses import check_addresses
from psybuild.verify.device.copies import HELD, Copies, Fault, Piece
from psybuild.verify.device.events import Change, Events, Outcome, State, is_on_device, reading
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

    def _moves(self, construct: s.Construct, scope: Scope, frame: Frame) -> list[tuple[Move, Datum, Piece]]:
        """The data movements that a directive's clauses name, and those that a kernel implies."""
        moves = []
        for move in moves_of(construct.directive):
            if found := frame.named(move.ref, scope):
                datum, _, piece = found
                moves.append((move, datum, piece))
        named = [datum for _, datum, _ in moves]
        self._events.scalars.update(datum for datum in named if frame.seen[datum].kind == SCALAR and not datum.path)
        if kind_of(construct.directive) != KERNEL:
            return moves
        default = construct.directive.argument("default") or construct.directive.argument("defaultmap") or ""
        implied = Move(Ref(()), "tofrom", must_be_there="present" in default)
        for datum in self._used(construct, scope, frame):
            if not any(map(datum.meets, named)):
                moves.append((implied, datum, Piece(Section(frame.nowhere))))
        return moves

    def _used(self, construct: s.Construct, scope: Scope, frame: Frame) -> dict[Datum, tuple[list[Piece], list[Piece]]]:
        """What a kernel reads and writes of the arrays that it shares."""
        found = kernel_footprint(construct, scope)
        own = {
            name
            for each in s.walk((construct,))
            if isinstance(each, s.Construct)
            for name in each.directive.items(*_OWN)
        }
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

    def opened(self, construct: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        for move, datum, piece in self._moves(construct, scope, frame):
            state = self._events.apply(datum, self._entering(move, piece), construct.line, frame, state)
        return state

    def closed(self, construct: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        for move, datum, piece in sorted(self._moves(construct, scope, frame), key=lambda each: each[0].leaves):
            whole = piece.is_whole or frame.seen[datum].kind != ARRAY
            state = self._events.apply(
                datum, _as_part(self._leaving(move, piece), whole), construct.end_line or construct.line, frame, state
            )
        return state

    def standalone(self, construct: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        kind = kind_of(construct.directive)
        for move, datum, piece in self._moves(construct, scope, frame):
            is_final = move.way == "delete" or bool(construct.directive.all("finalize"))
            if kind == ENTER:
                change = self._entering(move, piece)
            elif kind == EXIT:
                change = _as_part(self._leaving(move, piece, is_final), piece.is_whole)
            else:
                change = _updating(move, piece)
            state = self._events.apply(datum, change, construct.line, frame, state)
        return state

    def kernel(self, construct: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        check_addresses(self._events, construct, scope, frame, state)
        line = self._events.line_in_root(construct.line, frame)
        for datum, (read, written) in self._used(construct, scope, frame).items():
            holder = _holder(datum, state)
            gaps = gaps_in(written, frame.seen[datum]) if holder == datum else "perhaps"

            def change(
                copies: Copies, read: list[Piece] = read, written: list[Piece] = written, gaps: str = gaps
            ) -> Outcome:
                return copies.written_on_device(gaps, line) if written else copies, copies.read_on_device(read)

            state = self._events.apply(holder, change, construct.line, frame, state)
        return self._scalars_in(construct, scope, frame, state)

    def _scalars_in(self, construct: s.Construct, scope: Scope, frame: Frame, state: State) -> State:
        """Apply a kernel's uses of the followed scalars. One that it does not share gets the host's value."""
        found = kernel_footprint(construct, scope)
        line = self._events.line_in_root(construct.line, frame)
        shared = shared_scalars(construct, frame.regions)
        private = privates_of(construct)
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
                state = self._events.apply(datum, change, construct.line, frame, state)
            elif pieces:
                state = self._events.apply(datum, reading(pieces[0]), construct.line, frame, state)
        return state


def _holder(datum: Datum, state: State) -> Datum:
    """The datum itself, unless it is on the device only as part of something that overlaps it."""
    if is_on_device(datum, state):
        return datum
    return next((other for other in sorted(state) if other.meets(datum) and is_on_device(other, state)), datum)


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
