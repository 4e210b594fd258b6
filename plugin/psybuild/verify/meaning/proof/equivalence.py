"""Proves that a change keeps the meaning of the original.

The executions of their statements must pair off one to one, each pair must compute the same thing from the same
locations, and any two accesses of one location, one of them a write, must keep their order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from psybuild.records.finding import Related
from psybuild.verify.meaning.changes import Change, Doubt
from psybuild.verify.meaning.proof.hazards import unguarded
from psybuild.verify.meaning.proof.model import Guesses, IndexRange, Step, TimedAccess
from psybuild.verify.meaning.proof.pairing import Mismatch, Pair, pair_steps
from psybuild.verify.meaning.proof.steps import SymbolicExecutor
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import (
    FALSE,
    TRUE,
    Term,
    all_of,
    any_of,
    at_least,
    atoms_in,
    equal,
    indices_in,
    negate,
    primed,
    substitute,
)

_MAX_STEPS = 1500
_MAX_CONTROL = 3000
_MAX_QUERIES = 3000


def prove(change: Change) -> Doubt | None:
    """None if the change is proven to keep the meaning; otherwise the reason that it is not."""
    guesses = Guesses()
    known = -1
    while known != len(guesses.written) + len(guesses.stored):  # until a pass learns nothing
        known = len(guesses.written) + len(guesses.stored)
        before, after = (SymbolicExecutor(change, piece, guesses) for piece in (change.old, change.new))
        old = before.steps
        new = after.steps
        if len(old) + len(new) > _MAX_STEPS or sum(len(step.control) for step in old) > _MAX_CONTROL:
            return Doubt(
                "changed-statement", "", "too much is rewritten here at once", change.new.line, change.old.line
            )
    old = _without_repeats(old)
    remaining = _without_repeats(new)
    pairs = []
    for step in old:
        found = _partner(step, remaining)
        if isinstance(found, Doubt):
            return found
        pairs.append(found)
    if remaining:
        extra = remaining[0]
        return Doubt("changed-statement", extra.name, "this statement has no counterpart in the original", extra.line)
    if guesses.reshaped and (name := _stale_bounds(guesses, [*old, *new])):
        return Doubt("changed-statement", name, f"the bounds of '{name}' may change in rewritten code", change.new.line)
    return _check_order(pairs, change.old.version.adds_counters) or unguarded(before.hazards, after.loose)


def _partner(step: Step, candidates: list[Step]) -> Pair | Doubt:
    """Pair the step with a matching candidate, which is removed from the list, or say why none matches."""
    doubt = None
    written = [access.storage.path for access in step.accesses if access.write]
    for position, other in enumerate(candidates):
        if written == [access.storage.path for access in other.accesses if access.write] or other.name == step.name:
            try:
                pair = pair_steps(step, other)
            except Mismatch as mismatch:
                if doubt is None or (doubt.check, mismatch.check) == ("changed-statement", "changed-iterations"):
                    doubt = Doubt(mismatch.check, step.name, mismatch.message, other.line, step.line)
            else:
                del candidates[position]
                return pair
    return doubt or Doubt(
        "dropped-statement", step.name, "this statement has no counterpart in the generated code", 0, step.line
    )


def _stale_bounds(guesses: Guesses, steps: list[Step]) -> str:
    """An array that may be reallocated, and whose bounds the steps rely on; empty if there is none."""
    if not any(step.effect.function == "store" and step.spans for step in steps):
        return ""
    terms = [value for step in steps for value in _terms_of(step, step.spans)]
    bounds = [atom.function for atom in atoms_in(terms, True) if atom.function.startswith(("lower ", "upper "))]
    for name in sorted(guesses.reshaped):
        if any(f"('{name}'" in bound for bound in bounds):
            return name
    return ""


def _terms_of(step: Step, spans: tuple[IndexRange, ...]) -> list[Term]:
    return [step.effect, *step.guards, *(span.domain for span in spans)]


def _without_repeats(steps: list[Step]) -> list[Step]:
    """Reduce a loop that stores the same value in the same place to its first iteration, as the rest change nothing."""
    result = []
    for step in steps:
        if write := _lone_store(step):
            for span in step.spans:
                rest = tuple(other for other in step.spans if other is not span)
                varies = span.index.indices & indices_in(_terms_of(step, rest))
                if not varies and not _has_rival(write, step, steps):
                    first = dict.fromkeys(span.index.indices, span.lower)
                    accesses = tuple(access.seen(first) for access in step.accesses)
                    guards = (*step.guards, substitute(span.domain, first))
                    step = replace(step, spans=rest, guards=guards, accesses=accesses)
        result.append(step)
    return result


def _lone_store(step: Step) -> TimedAccess | None:
    """The write of a step that stores a value, and reads nothing that the change writes."""
    accesses = (*step.control, *step.accesses)
    if step.effect.function != "store" or not accesses:
        return None
    *reads, write = accesses
    if not write.write or any(read.tag or read.write for read in reads):
        return None
    return write


def _has_rival(write: TimedAccess, step: Step, steps: list[Step]) -> bool:
    """Whether another step may write the same storage."""
    others = (access for other in steps if other.accesses is not step.accesses for access in other.accesses)
    return any(access.write and access is not write and access.storage.may_be(write.storage) for access in others)


@dataclass(frozen=True)
class _Use:
    old: TimedAccess
    new: TimedAccess  # in the original's indices
    domain: tuple[Term, ...]


def _check_order(pairs: list[Pair], writes_once: bool) -> Doubt | None:
    """With `writes_once`, no original statement sets an element twice, as none that works on whole arrays does."""
    uses = list(dict.fromkeys(_Use(old, new, pair.domain) for pair in pairs for old, new in pair.accesses))
    queries = 0
    for write in (use for use in uses if use.old.write):
        for use in (use for use in uses if write.old.storage.may_be(use.old.storage)):
            was = _before(write.old.time, use.old.time)
            now = _before(write.new.time, use.new.time)
            if was == now or (writes_once and use is write):
                continue
            given = [*map(_primed, write.domain), *use.domain, *_same_element(write.old, use.old)]
            queries += 1
            for first, order in ((True, (was, negate(now))), (False, (negate(was), now))):
                if queries > _MAX_QUERIES or possible(*given, *order):
                    return _reversal(write, use, first)
    return None


def _primed(value: Term) -> Term:
    return primed(value, frozenset())


def _same_element(write: TimedAccess, other: TimedAccess) -> Iterable[Term]:
    pairs = zip(write.subscripts, other.subscripts, strict=False) if write.storage.is_part_of(other.storage) else ()
    return (equal(_primed(a), b) for a, b in pairs if a and b)


def _before(first: Sequence[Term], second: Sequence[Term]) -> Term:
    """The condition that time `first`, in another execution and so primed, precedes time `second`."""
    cases = []
    tied = TRUE
    for a, b in zip(map(_primed, first), second, strict=False):
        cases.append(all_of([tied, at_least(b, a + 1)]))
        tied = all_of([tied, equal(a, b)])
        if tied == FALSE:
            break
    return any_of(cases)


def _reversal(write: _Use, use: _Use, wrote_first: bool) -> Doubt:
    name = write.old.storage.path[0].rpartition(":")[2]
    action = "written" if use.old.write else "read"
    order = ("before", "after") if wrote_first else ("after", "before")
    if write.new.text and use.new.text:
        message = (
            f"{use.new.text} is now {action} {order[0]} {write.new.text} is written, but in the original {order[1]}"
        )
    else:
        name = use.new.text or write.new.text
        message = "statements with side effects now run in another order"
    related = (Related(write.new.line, f"{write.new.text or 'the other'} is written here"),)
    return Doubt("reversed-dependence", name, message, use.new.line, use.old.line, related)
