"""Runs the passes of lowering, keeps what the verifier proves of each, and undoes what is not needed in the end."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from psybuild.device.lowering import passes
from psybuild.device.lowering.passes import Offer
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.tree import Tree
from psybuild.policy.hinted import HintedSource
from psybuild.transform.edit import Edit, combined
from psybuild.transform.refusal import Refusal
from psybuild.transform.result import Result
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source
from psybuild.transform.undo import Replacement, undo
from psybuild.verify.api import Options, verify

Pass = Callable[[Source, Routine], Iterable[Offer]]


class Region(NamedTuple):
    """A parallel region of the source's own, whose directives are taken off."""

    line: int  # its first row before lowering
    first: int
    last: int
    private: frozenset[str]


class _Change(NamedTuple):
    offer: Offer
    routine: Routine
    edit: Edit


@dataclass
class _Done:
    """What one pass did, by the path of each routine."""

    only_lays_out: bool  # a kernel does not need it
    replacements: dict[Replacement, str] = field(default_factory=dict)
    declarations: dict[Replacement, str] = field(default_factory=dict)


@dataclass
class Lowered:
    regions: list[Region] = field(default_factory=list)
    refusals: dict[int, Refusal] = field(default_factory=dict)  # by the row of an array assignment that stays
    done: list[_Done] = field(default_factory=list)

    def restored(self, tree: Tree, parallel: Iterable[Loop]) -> Tree:
        """The tree with the user's own lines back, wherever no node has come between and no loop runs in parallel."""
        needed_keys = {line.key for loop in parallel for line in loop.lines}
        for done in reversed(self.done):
            needed = [] if done.only_lays_out else [x for x in done.replacements if x.holds_any(needed_keys)]
            tree, changed = undo(tree, done.replacements.keys() - set(needed))
            in_use = {done.replacements[each] for each in (*needed, *changed)}
            tree, _ = undo(tree, (each for each, path in done.declarations.items() if path not in in_use))
        return tree


def lower(hinted: HintedSource, paths: Container[str], spared: Container[int]) -> Lowered:
    """Lowers the routines with these paths, but for the parallel regions on the `spared` rows.

    `hinted.source` becomes the result.
    """
    original = hinted.source
    lowered = Lowered()
    order: list[Pass] = [
        partial(passes.own_regions, spared),
        passes.concurrent_loops,
        passes.shared_rows,
        partial(passes.reductions, hinted),
        passes.overlapping_assignments,
        passes.array_statements,
    ]
    for lowering_pass in order:
        lowered.refusals = {}  # only those of the last pass are of interest
        changes = _changes(lowering_pass, hinted.source, paths, lowered.refusals)
        if result := _proven(changes, hinted.source, original, lowered.refusals):
            _note(changes, result, lowered, only_lays_out=lowering_pass is passes.shared_rows)
            hinted.source = result.source()
    return lowered


def _changes(offers: Pass, source: Source, paths: Container[str], refusals: dict[int, Refusal]) -> list[_Change]:
    changes = []
    for routine in source.routines:
        if routine.unit.path not in paths:
            continue
        for offer in offers(source, routine):
            try:
                changes.append(_Change(offer, routine, offer.make()))
            except Refusal as refusal:
                _refuse(offer, Refusal(refusal.reason, 0, refusal.check), refusals)
            except Unwritable:
                _refuse(offer, Refusal("it cannot be written as loops"), refusals)
    return changes


def _refuse(offer: Offer, refusal: Refusal, refusals: dict[int, Refusal]) -> None:
    refusals.update(dict.fromkeys(range(offer.first, offer.last + 1), refusal))


def _proven(changes: list[_Change], source: Source, original: Source, refusals: dict[int, Refusal]) -> Result | None:
    """The result of the changes that the verifier accepts. The others are taken off the list."""
    while changes:
        result = combined(source, (each.edit for each in changes)).apply()
        paths = {each.routine.unit.path for each in changes}
        options = Options(source.build, source.file, routines=paths, ignores_directives=True)
        faults = verify(result.tree, original.tree, result.storage, options).findings
        if not faults:
            return result
        wrong: dict[_Change, str] = {}
        for fault in faults:
            row = 0 if fault.in_original else result.old_row(fault.line)
            covering = [each for each in changes if each.offer.first <= row <= each.offer.last]
            wrong |= dict.fromkeys(covering or changes, fault.message)
        for change, message in wrong.items():
            changes.remove(change)
            _refuse(change.offer, Refusal(message, 0, "changed-statement"), refusals)
    return None


def _note(changes: list[_Change], result: Result, lowered: Lowered, only_lays_out: bool) -> None:
    """Notes how to undo a pass, and moves what is known by row to the rows of its result."""
    old = result.original.tree
    done = _Done(only_lays_out)
    lowered.done.append(done)
    for offer, routine, _ in changes:
        replacement = Replacement(old.nodes_between(offer.first, offer.last), result.new_nodes(offer.first, offer.last))
        done.replacements[replacement] = routine.unit.path
        if offer.private is not None:
            lowered.regions.append(Region(offer.first, offer.first, offer.last, offer.private))
    for routine in {each.routine for each in changes}:
        nodes = result.new_nodes(routine.unit.line, routine.unit.lines[0].number)
        if declared := tuple(node for node in nodes if node.first in result.declared):
            done.declarations[Replacement((), declared)] = routine.unit.path
    lowered.regions = [Region(x.line, *result.new_rows(x.first, x.last), x.private) for x in lowered.regions]
    lowered.refusals = {result.new_rows(row, row)[0]: why for row, why in lowered.refusals.items()}
