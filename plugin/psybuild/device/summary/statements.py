"""What the host does with arrays in one statement."""

from collections.abc import Iterable

from psybuild.device.arrays.association import ANY_PART, allocated_extents, is_whole_pointer, part_of
from psybuild.device.summary.calls import CallCollector
from psybuild.device.summary.model import ALLOCATES, FREES, RESHAPES, Use
from psybuild.device.summary.outside_calls import is_unseen_procedure
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Keyword, Range, Ref, named
from psybuild.program.arrays.data import ARRAY, SCALAR, STRUCTURE, is_plain, locate
from psybuild.program.dataflow.access import ALLOCATING, Access, Mode
from psybuild.program.dataflow.accesses import Event, accesses_of, accesses_of_declarations
from psybuild.program.dataflow.call_sites import ResolvedCall
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.program.linked.survey import words_in
from psybuild.program.scopes.derived import definition, lineage, type_named
from psybuild.program.scopes.names import Procedure, Scope, Variable

Move = tuple[Ref, Ref]  # the `from` and the `to` of a `move_alloc`


class AccessCollector(CallCollector):
    """Collects the `HostAccesses` of statements."""

    def statement(self, written: s.Statement, scope: Scope, is_masked: bool = False) -> None:
        """Adds what one statement does, leaving out the statements inside it. Under a `where` it allocates nothing."""
        statement = with_explicit_calls(written, scope)
        self._receivers = {}
        if isinstance(statement, s.Assign):
            receiver = locate(statement.target, scope)
            if receiver and (statement.pointer or receiver.kind == STRUCTURE):
                self._receivers[statement.value] = receiver
        first_call = len(self.found.calls)
        self._events(accesses_of(written, scope), scope, is_masked)
        if isinstance(statement, s.Assign) and statement.pointer:
            is_returned = any(call.receiver for call in self.found.calls[first_call:])
            self._pointer_assignment(statement.target, statement.value, scope, is_returned)
        elif isinstance(statement, s.Action):
            self._action(statement, scope)
        elif isinstance(statement, s.Block):
            self.declarations(scope.block(statement))

    def declarations(self, scope: Scope) -> None:
        self._events(accesses_of_declarations(scope), scope)
        if scope.block_line:
            return
        for dummy in filter(None, map(scope.variable, scope.unit.arguments)):
            if dummy.has("intent(out)") and (dummy.has("allocatable") or _is_reset(dummy)):
                self._mark_unsafe(locate(named(dummy.name), scope), "is made anew on entry")

    def _events(self, events: Iterable[Event], scope: Scope, is_masked: bool = False) -> None:
        for event in events:
            if isinstance(event, Access):
                self._access(event, scope, is_masked)
            elif isinstance(event, ResolvedCall):
                self._call(event)
            else:
                self.found.calls_any |= bool(event.unseen)  # such as a finaliser

    def _access(self, access: Access, scope: Scope, is_masked: bool) -> None:
        if access.mode is Mode.READ:
            self._use(access.ref, scope, Use(reads=True))
        elif access.mode is Mode.WRITE:
            self._use(access.ref, scope, Use(reads=not access.certain, writes=True))
        elif access.mode in ALLOCATING:
            self._allocation(access.ref, access.mode, scope)
        else:
            self._designated(access.ref, scope)
        if access.may_reallocate and not is_masked:
            located = locate(access.ref, scope)
            if located and located.kind == ARRAY:
                self.found.allocations[located.datum] = RESHAPES if self.is_rare else FREES

    def _allocation(self, ref: Ref, mode: Mode, scope: Scope) -> None:
        located = self._designated(ref, scope)
        if located is None or located.kind == SCALAR:
            return
        if located.symbols[-1].attributes.isdisjoint(("allocatable", "pointer")):  # a component that cannot be seen
            self._use(ref, scope, Use(reads=True, writes=True))
        elif mode is Mode.NULLIFY:
            self.found.pointer_assignments.append((located.datum, None))
        elif located.kind == STRUCTURE:
            self._mark_unsafe(located, f"is part of a structure that is {mode.name.lower()}d")
        elif mode is Mode.DEALLOCATE:
            self.found.allocations[located.datum] = FREES
        else:
            self.found.allocations[located.datum] = ALLOCATES
            if ref.args:
                self.facts.allocations.add((located.datum, allocated_extents(ref, scope)))

    def _pointer_assignment(self, pointer: Ref, target: Expr, scope: Scope, is_returned: bool) -> None:
        """`is_returned` says that the target is the result of a function of the build."""
        ours = self._designated(pointer, scope)
        self._note_procedure_target(target, scope)
        theirs = self._designated(target, scope)
        if ours and ours.kind != SCALAR:
            self.found.pointer_assignments.append((ours.datum, theirs.datum if theirs else None))
        if theirs and theirs.kind == STRUCTURE:
            self._note_pointed_at(theirs)
        if theirs is None or theirs.kind != ARRAY:
            is_null = isinstance(target, Ref) and target.name == "null"
            if ours and ours.kind == ARRAY and not (is_null or is_returned):
                self.facts.escaping[ours.datum] = "it may point at anything"
                self.facts.has_wild_pointers = True
        elif ours and ours.kind == ARRAY and theirs.contiguous and is_whole_pointer(ours):
            assert isinstance(target, Ref)
            is_remapped = any(isinstance(bounds, Range) and bounds.upper for bounds in pointer.args)
            part = ANY_PART if is_remapped else part_of(target, theirs, scope, len(ours.symbols[-1].shape))
            self.facts.aliases.add((ours.datum, theirs.datum))
            self.facts.parts.add((ours.datum, theirs.datum, part))
        else:
            self.facts.escaping[theirs.datum] = "a pointer reaches scattered parts of it"

    def _note_procedure_target(self, target: Expr, scope: Scope) -> None:
        entity = scope.find(target.name) if isinstance(target, Ref) and target.bare else None
        if isinstance(entity, Procedure):
            self.facts.callbacks.update(specific.key for specific in entity.specifics)
        self.facts.passes_unseen |= is_unseen_procedure(target, scope)

    def swap(self, moves: list[Move], scope: Scope) -> bool:
        """Whether these calls of `move_alloc` only exchange arrays, in which case they count as pointer assignments."""
        if not _is_rotation(moves):
            return False
        pairs = []
        for source, target in moves:
            old = locate(source, scope)
            new = locate(target, scope)
            if not (old and new and old.kind == new.kind == ARRAY):
                return False
            pairs.append((old.datum, new.datum))
        self.facts.aliases.update(pairs)
        self.found.pointer_assignments += [(new, old) for old, new in pairs]
        return True

    def _action(self, action: s.Action, scope: Scope) -> None:
        self.found.has_source |= bool(action.reads)
        if action.keyword == s.UNMODELLED:
            line = next(line for line in scope.unit.lines if line.number >= action.line)
            self.facts.unread.update(words_in(line.source.text))


def leading_moves(body: s.Body, scope: Scope) -> list[Move]:
    """The calls of `move_alloc` that start a body, up to the one that empties what the first filled, if one does."""
    moves = []
    for statement in body:
        if not (move := _move(statement, scope)):
            break
        moves.append(move)
        if move[0] == moves[0][1]:
            return moves
    return []


def _move(statement: s.Statement, scope: Scope) -> Move | None:
    if not (isinstance(statement, s.Call) and statement.callee.name == "move_alloc"):
        return None
    args = statement.callee.args
    if len(args) != 2 or scope.find("move_alloc"):
        return None
    keywords = {arg.name: arg.value for arg in args if isinstance(arg, Keyword)}
    source = keywords.get("from", args[0])
    target = keywords.get("to", args[1])
    return (source, target) if isinstance(source, Ref) and isinstance(target, Ref) else None


def _is_rotation(moves: list[Move]) -> bool:
    """Whether each move fills what the one before emptied, and the last empties what the first filled."""
    sources = [source for source, _ in moves]
    targets = [target for _, target in moves]
    return len(set(sources)) == len(moves) >= 3 and targets == [sources[-1], *sources[:-1]]


def _is_reset(dummy: Variable) -> bool:
    """Whether `intent(out)` frees the dummy's components, or gives them their default values."""
    if dummy.symbol.type != "type":
        return False
    for derived in lineage(type_named(dummy.symbol, dummy.scope)):
        if any(symbol.initial or symbol.type == "type" for symbol in definition(derived).components.values()):
            return True
    return not is_plain((dummy.symbol, dummy.scope))
