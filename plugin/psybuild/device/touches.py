"""What the host does with arrays in one statement."""

import re

from psybuild.device.association import ANY_PART, allocated_lengths, part_of
from psybuild.device.calls import CallToucher
from psybuild.device.outline import ALLOCATES, FREES, RESHAPES, Use
from psybuild.device.outside_calls import is_unseen_procedure
from psybuild.device.references import is_whole_pointer
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Range, Ref, children, named, value_of
from psybuild.program import intrinsics
from psybuild.program.callees import callee_of
from psybuild.program.data import (
    ARRAY,
    SCALAR,
    STRUCTURE,
    Located,
    is_plain,
    locate,
)
from psybuild.program.derived import definition, lineage, type_named
from psybuild.program.effects import ALLOCATIONS, internal_file
from psybuild.program.expression_types import type_of
from psybuild.program.names import Procedure, Scope, Variable
from psybuild.program.operations import finalised, finalised_locals, specification_expressions, with_explicit_calls


class Toucher(CallToucher):
    """Collects the `Touches` of host statements."""

    def statement(self, written: s.Statement, scope: Scope, is_masked: bool = False) -> None:
        """Adds what one statement does, leaving out the statements inside it. Under a `where` it allocates nothing."""
        x = with_explicit_calls(written, scope)
        self.found.calls_any |= bool(finalised(x, scope))
        receiver = locate(x.target, scope) if isinstance(x, s.Assign) else None
        is_handed = isinstance(x, s.Assign) and receiver and (x.pointer or receiver.kind == STRUCTURE)
        self._receivers = {x.value: receiver} if isinstance(x, s.Assign) and is_handed else {}
        if isinstance(x, s.Assign):
            self._pointing(x.target, x.value, scope) if x.pointer else self._assignment(x, scope, is_masked)
        elif isinstance(x, s.Call):
            self._reference(x.callee, scope, statement=True)
        elif isinstance(x, s.Action):
            self._action(x, scope)
        elif isinstance(x, s.Block):
            for name, selector in x.associations:
                is_value = name == s.SELECTOR and type_of(selector, scope).type not in ("type", "")
                self.read(selector, scope) if is_value else self._designated(selector, scope)
            self.declarations(scope.block(x))
        else:
            for expr in s.expressions(x):
                self.read(expr, scope)

    def declarations(self, scope: Scope) -> None:
        for bound in specification_expressions(scope):
            self.read(bound, scope)
        self.found.calls_any |= bool(list(finalised_locals(scope)))
        for dummy in filter(None, map(scope.variable, () if scope.block_line else scope.unit.arguments)):
            if dummy.has("intent(out)") and (dummy.has("allocatable") or _is_reset(dummy)):
                self._all_of(locate(named(dummy.name), scope), "is made anew on entry")

    def _assignment(self, x: s.Assign, scope: Scope, is_masked: bool) -> None:
        self.read(x.value, scope)
        self._use(x.target, scope, Use(writes=True))
        located = None if is_masked else locate(x.target, scope)
        if not (located and located.kind == ARRAY and located.at == len(x.target.parts) - 1 and not x.target.args):
            return
        if "allocatable" in located.symbols[-1].attributes and not _conforms(x.value, x.target, scope):
            self.found.frees[located.datum] = RESHAPES if self.is_rare else FREES

    def _pointing(self, pointer: Ref, target: Expr, scope: Scope) -> None:
        ours = self._designated(pointer, scope)
        entity = scope.find(target.name) if isinstance(target, Ref) and target.bare else None
        if isinstance(entity, Procedure):
            self.shared.callbacks.update(each.key for each in entity.specifics)
        self.shared.passes_unseen |= is_unseen_procedure(target, scope)
        calls, theirs = len(self.found.calls), self._designated(target, scope)
        is_returned = any(each.receiver for each in self.found.calls[calls:])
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
        file = internal_file(x, scope)
        for expr in (*x.reads, *filter(None, (x.format, None if file else x.unit))):
            self.read(expr, scope)
        self.found.has_source |= bool(x.reads)
        if x.keyword == s.UNMODELLED:
            line = next(each for each in scope.unit.lines if each.number >= x.line)
            self.shared.unread.update(re.findall(r"[a-z_][\w$]*", line.source.text.lower()))
        for ref in x.writes:
            located = locate(ref, scope) if x.keyword in ALLOCATIONS else None
            if located is None or located.kind == SCALAR or not _is_holder(located, ref):
                self._use(ref, scope, Use(reads=True, writes=True))
            elif self._designated(ref, scope) and x.keyword == "nullify":
                self.found.points.append((located.datum, None))
            elif located.kind == STRUCTURE:
                self._all_of(located, f"is part of a structure that is {x.keyword}d")
            else:
                self.found.frees[located.datum] = ALLOCATES if x.keyword == "allocate" else FREES
                if x.keyword == "allocate" and ref.args:
                    self.shared.allocations.add((located.datum, allocated_lengths(ref, scope)))


def _is_holder(located: Located, ref: Ref) -> bool:
    """Whether the reference is the object of an allocation, and not a variable that receives its status."""
    last = located.kind == STRUCTURE or located.at == len(ref.parts) - 1
    return last and not located.symbols[-1].attributes.isdisjoint(("allocatable", "pointer"))


def _is_reset(dummy: Variable) -> bool:
    """Whether `intent(out)` frees the dummy's components, or gives them their default values."""
    if dummy.symbol.type != "type":
        return False
    types = lineage(type_named(dummy.symbol, dummy.scope))
    starts = any(x.initial or x.type == "type" for each in types for x in definition(each).components.values())
    return starts or not is_plain((dummy.symbol, dummy.scope))


def _conforms(value: Expr, target: Ref, scope: Scope) -> bool:
    """Whether the value is a scalar, or surely has the target's shape."""
    if value == target or type_of(value, scope).rank == 0:
        return True
    callee = callee_of(value, scope) if isinstance(value, Ref) else None
    by_element = (
        value.op not in ("[]", "?") if isinstance(value, Op) else callee and callee.name in intrinsics.ELEMENTAL
    )
    parts = (each for each in children(value) if type_of(each, scope).rank != 0)
    return bool(by_element) and any(_conforms(value_of(each), target, scope) for each in parts)
