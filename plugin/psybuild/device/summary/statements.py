"""What the host does with arrays in one statement."""

import re
from collections.abc import Iterable

from psybuild.device.arrays.association import ANY_PART, allocated_lengths, is_whole_pointer, part_of
from psybuild.device.summary.calls import CallToucher
from psybuild.device.summary.model import ALLOCATES, FREES, RESHAPES, Use
from psybuild.device.summary.outside_calls import is_unseen_procedure
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Range, Ref, named
from psybuild.program.access import ALLOCATING, Access, Mode
from psybuild.program.accesses import Event, accesses_of, accesses_of_declarations
from psybuild.program.call_sites import ResolvedCall
from psybuild.program.data import (
    ARRAY,
    SCALAR,
    STRUCTURE,
    is_plain,
    locate,
)
from psybuild.program.derived import definition, lineage, type_named
from psybuild.program.names import Procedure, Scope, Variable
from psybuild.program.operations import with_explicit_calls


class Toucher(CallToucher):
    """Collects the `Touches` of host statements."""

    def statement(self, written: s.Statement, scope: Scope, is_masked: bool = False) -> None:
        """Adds what one statement does, leaving out the statements inside it. Under a `where` it allocates nothing."""
        x = with_explicit_calls(written, scope)
        self._receivers = {}
        if isinstance(x, s.Assign):
            receiver = locate(x.target, scope)
            if receiver and (x.pointer or receiver.kind == STRUCTURE):
                self._receivers = {x.value: receiver}
        first_call = len(self.found.calls)
        self._events(accesses_of(written, scope), scope, is_masked)
        if isinstance(x, s.Assign) and x.pointer:
            is_returned = any(each.receiver for each in self.found.calls[first_call:])
            self._pointing(x.target, x.value, scope, is_returned)
        elif isinstance(x, s.Action):
            self._action(x, scope)
        elif isinstance(x, s.Block):
            self.declarations(scope.block(x))

    def declarations(self, scope: Scope) -> None:
        self._events(accesses_of_declarations(scope), scope)
        for dummy in filter(None, map(scope.variable, () if scope.block_line else scope.unit.arguments)):
            if dummy.has("intent(out)") and (dummy.has("allocatable") or _is_reset(dummy)):
                self._all_of(locate(named(dummy.name), scope), "is made anew on entry")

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
            self._allocation(access, scope)
        else:
            self._designated(access.ref, scope)
        located = locate(access.ref, scope) if access.may_reallocate and not is_masked else None
        if located and located.kind == ARRAY:
            self.found.frees[located.datum] = RESHAPES if self.is_rare else FREES

    def _allocation(self, access: Access, scope: Scope) -> None:
        ref, mode = access.ref, access.mode
        located = self._designated(ref, scope)
        if located is None or located.kind == SCALAR:
            return
        if located.symbols[-1].attributes.isdisjoint(("allocatable", "pointer")):  # a component that cannot be seen
            self._use(ref, scope, Use(reads=True, writes=True))
        elif mode is Mode.NULLIFY:
            self.found.points.append((located.datum, None))
        elif located.kind == STRUCTURE:
            self._all_of(located, f"is part of a structure that is {mode.name.lower()}d")
        elif mode is Mode.DEALLOCATE:
            self.found.frees[located.datum] = FREES
        else:
            self.found.frees[located.datum] = ALLOCATES
            if ref.args:
                self.shared.allocations.add((located.datum, allocated_lengths(ref, scope)))

    def _pointing(self, pointer: Ref, target: Expr, scope: Scope, is_returned: bool) -> None:
        """`is_returned` says that the target is the result of a function of the build."""
        ours = self._designated(pointer, scope)
        entity = scope.find(target.name) if isinstance(target, Ref) and target.bare else None
        if isinstance(entity, Procedure):
            self.shared.callbacks.update(each.key for each in entity.specifics)
        self.shared.passes_unseen |= is_unseen_procedure(target, scope)
        theirs = self._designated(target, scope)
        if ours and ours.kind != SCALAR:
            self.found.points.append((ours.datum, theirs.datum if theirs else None))
        if theirs and theirs.kind == STRUCTURE:
            self._has_other_names(theirs)
        if theirs is None or theirs.kind != ARRAY:
            is_null = isinstance(target, Ref) and target.name == "null"
            if ours and ours.kind == ARRAY and not (is_null or is_returned):
                self.shared.escaping[ours.datum] = "it may point at anything"
                self.shared.has_wild_pointers = True
        elif ours and ours.kind == ARRAY and theirs.contiguous and is_whole_pointer(ours):
            assert isinstance(target, Ref)
            is_remapped = any(isinstance(each, Range) and each.upper for each in pointer.args)
            part = ANY_PART if is_remapped else part_of(target, theirs, scope, len(ours.symbols[-1].shape))
            self.shared.aliases.add((ours.datum, theirs.datum))
            self.shared.parts.add((ours.datum, theirs.datum, part))
        else:
            self.shared.escaping[theirs.datum] = "a pointer reaches scattered parts of it"

    def swap(self, moves: list[tuple[Ref, Ref]], scope: Scope) -> bool:
        """Whether these calls of `move_alloc` only exchange arrays, in which case they count as pointer assignments."""
        pairs = [(locate(source, scope), locate(target, scope)) for source, target in moves]
        data = [(a.datum, b.datum) for a, b in pairs if a and b and a.kind == b.kind == ARRAY]
        emptied = [moves[0][1], *(source for source, _ in moves)]
        chained = all(target == before for (_, target), before in zip(moves, emptied, strict=False))
        if len(data) < max(len(moves), 3) or not chained or emptied[-1] != emptied[0] or len({*emptied}) != len(moves):
            return False
        self.shared.aliases.update(data)
        self.found.points += [(target, source) for source, target in data]
        return True

    def _action(self, x: s.Action, scope: Scope) -> None:
        self.found.has_source |= bool(x.reads)
        if x.keyword == s.UNMODELLED:
            line = next(each for each in scope.unit.lines if each.number >= x.line)
            self.shared.unread.update(re.findall(r"[a-z_][\w$]*", line.source.text.lower()))


def _is_reset(dummy: Variable) -> bool:
    """Whether `intent(out)` frees the dummy's components, or gives them their default values."""
    if dummy.symbol.type != "type":
        return False
    types = lineage(type_named(dummy.symbol, dummy.scope))
    starts = any(x.initial or x.type == "type" for each in types for x in definition(each).components.values())
    return starts or not is_plain((dummy.symbol, dummy.scope))
