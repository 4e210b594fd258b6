"""Matches an edited routine's statements with the original's, and leaves to the proof only what does not match."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Range, named
from psybuild.fortran.rewriting import map_bodies
from psybuild.program.arrays.whole_arrays import declaration_like
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.structure.array_loops import doubt_about_elements, has_shape
from psybuild.verify.meaning.structure.scaffolding import Scaffolding, same_heading
from psybuild.verify.meaning.structure.stand_ins import (
    Fault,
    Group,
    as_plain,
    doubt_about_branches,
    doubt_about_plain_loops,
    grouped,
    with_results,
)
from psybuild.verify.meaning.version import names_in


class Match(NamedTuple):
    faults: list[Fault]  # of statements that stand in for one of the original's, and may not do what it did
    old: s.Body  # both without their scaffolding
    new: s.Body  # with the original's statement in place of each that stands in for it
    is_complete: bool  # nothing is left to prove


def match_statements(
    scope: Scope, old: s.Body, is_added: Callable[[str], bool], stand_ins: Mapping[str, str], relocated: Collection[str]
) -> Match:
    """`stand_ins` are the added results and temporaries, with their types; `relocated` the storage map's new names."""
    kept = {*stand_ins, *relocated}
    stand_ins = {name: declared for name, declared in stand_ins.items() if name not in relocated}
    theirs = Scaffolding(is_added, kept).removed_from(old, scope)
    while True:
        scaffolding = Scaffolding(is_added, kept)
        ours = scaffolding.removed_from(scope.unit.body, scope)
        matcher = _Matcher(scaffolding, is_added, stand_ins)
        rest = matcher.body(ours, theirs, scope)
        # What looked like a helper is not one if the remaining statements use it.
        needed = set() if matcher.is_complete else scaffolding.helpers & {name for x in rest for name in names_in(x)}
        if not needed:
            return Match([*scaffolding.faults, *matcher.faults], theirs, rest, matcher.is_complete)
        kept |= needed


class _Matcher:
    def __init__(self, scaffolding: Scaffolding, is_added: Callable[[str], bool], stand_ins: Mapping[str, str]) -> None:
        self._scaffolding = scaffolding
        self._is_added = is_added
        self._stand_ins = stand_ins
        self._labels: dict[str, str] = {}
        self.faults: list[Fault] = []
        self.is_complete = True

    def body(self, new: s.Body, old: s.Body, scope: Scope) -> s.Body:
        groups = grouped(self._stand_ins, new)
        if len(groups) == len(old):
            return tuple(x for pair in zip(groups, old, strict=True) for x in self._group(*pair, scope))
        # Statements are added or missing, so only those before and after the change can be paired off.
        self.is_complete = False
        first = self._leading(groups, old, scope)
        last = self._leading(groups[len(first) :][::-1], old[len(first) :][::-1], scope)[::-1]
        between = [group.statements for group in groups[len(first) : len(groups) - len(last)]]
        return tuple(x for statements in (*first, *between, *last) for x in statements)

    def _leading(self, groups: list[Group], old: s.Body, scope: Scope) -> list[s.Body]:
        """What stands for each of the groups, up to the first that does not match in full."""
        found = []
        for group, original in zip(groups, old, strict=False):
            trial = _Matcher(self._scaffolding, self._is_added, self._stand_ins)
            matched = trial._group(group, original, scope)
            if trial.faults or not trial.is_complete:
                break
            found.append(matched)
        return found

    def _group(self, group: Group, old: s.Statement, scope: Scope) -> s.Body:
        new = group.statement
        if not group.reductions:
            return self._statement(new, old, scope) or self._left(group)
        rest = with_results(self._stand_ins, group.reductions, old, scope)
        was_complete = self.is_complete
        self.is_complete = True
        # The results stand for calls in the statement itself, so nothing in it or inside it can be left to the proof.
        if not (rest and self._statement(new, rest, scope) and self.is_complete):
            self.faults.append((new.line, "the loops before this statement may not do what its calls did"))
        self.is_complete = was_complete
        return (replace(old, line=new.line),)

    def _left(self, group: Group) -> s.Body:
        self.is_complete = False
        return group.statements

    def _statement(self, new: s.Statement, old: s.Statement, scope: Scope) -> s.Body:
        """What stands for the new statement: empty if it is unlike the old one."""
        if isinstance(old, s.Do) and isinstance(new, s.Do) and (old.kind, new.kind) == ("concurrent", "do"):
            if doubt := doubt_about_plain_loops(new, old, scope):
                return self._stands_for(new, old, doubt)
            return self._as_concurrent(new, old, scope)
        if (objection := self._doubt_about_stand_in(new, old, scope)) is not None:
            return self._stands_for(new, old, objection)
        new = self._scaffolding.in_order_of(new, old)
        if not same_heading(new, old, self._labels):
            return ()
        inner = scope.block(new) if isinstance(new, s.Block) else scope
        originals = iter(s.bodies(old))
        return (map_bodies(new, lambda body: self.body(body, next(originals), inner)),)

    def _as_concurrent(self, new: s.Do, old: s.Do, scope: Scope) -> s.Body:
        was_complete = self.is_complete
        self.is_complete = True
        is_same = bool(self._statement(new, as_plain(old), scope)) and self.is_complete
        self.is_complete = was_complete
        return self._stands_for(new, old, "" if is_same else "this is not the statement of the original")

    def _stands_for(self, new: s.Statement, old: s.Statement, doubt: str) -> s.Body:
        if doubt:
            self.faults.append((new.line, doubt))
        return (replace(old, line=new.line),)

    def _doubt_about_stand_in(self, new: s.Statement, old: s.Statement, scope: Scope) -> str | None:
        """Why the new statement may not do what a statement on whole arrays did; None if it stands in for none."""
        if isinstance(old, s.Assign) and isinstance(new, s.Block) and new.name in self._stand_ins:
            return self._doubt_about_temporary(new, old, scope)
        if isinstance(old, s.Do) and isinstance(new, s.Do) and (old.kind, new.kind) == ("forall", "do"):
            return doubt_about_plain_loops(new, old, scope)
        counters = [x.variable for x in s.walk((new,)) if isinstance(x, s.Do)]
        if not counters or not all(map(self._is_added, counters)):
            return None
        if isinstance(old, s.Assign) and isinstance(new, s.Do | s.If):
            return doubt_about_branches(new, old, scope)
        if isinstance(old, s.If) and old.where and isinstance(new, s.Do):
            return doubt_about_elements(old, (new,), scope)
        return None

    def _doubt_about_temporary(self, new: s.Block, old: s.Assign, scope: Scope) -> str:
        """Why the block may not give the value to a temporary of its shape, and that to the target."""
        allocation = new.body[0]
        temporary = named(new.name)
        assert isinstance(allocation, s.Action)
        extents = allocation.writes[0].args
        is_alike = self._stand_ins[new.name] == f"{declaration_like(old.target, scope)},allocatable"
        if not (is_alike and has_shape(old.value, extents, scope)):
            return "its temporary may not be like the value"
        expected = (
            s.Action(0, "allocate", writes=(named(new.name, *extents),)),
            s.Assign(old.line, named(new.name, *(Range(),) * len(extents)), old.value),
            s.Assign(old.line, old.target, temporary),
            s.Action(0, "deallocate", writes=(temporary,)),
        )
        inner = _Matcher(self._scaffolding, self._is_added, {})
        inner.body(new.body, expected, scope)
        self.faults += inner.faults
        return "" if inner.is_complete else "this is not the statement of the original"
