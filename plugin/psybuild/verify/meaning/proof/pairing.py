"""Pairs each execution of an original statement with one of a generated statement, by a guess that is then checked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from psybuild.verify.meaning.proof.touches import Span, Step, Touch
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Atom, Term, all_of, divide, equal, negate, substitute, unknowns

Values = dict[Atom, Term]


class Mismatch(Exception):
    def __init__(self, check: str, message: str) -> None:
        self.check, self.message = check, message


@dataclass(frozen=True)
class Pair:
    """Two steps that are shown to match, with their corresponding touches."""

    touches: list[tuple[Touch, Touch]]  # both in the original's indices
    domain: tuple[Term, ...]  # the conditions on a run, without those that the change itself can affect


def pair_steps(old: Step, new: Step) -> Pair:
    """Match the executions of two steps one to one, or raise Mismatch."""
    computes = Mismatch("changed-statement", "this statement no longer computes what the original did")
    runs = Mismatch("changed-iterations", "this statement no longer runs for the same elements as in the original")
    own, control = _zip(old.touches, new.touches), _zip(old.control, new.control)
    if own is None:
        raise computes
    tags = _same_reads([*own, *(control or ())])
    gaps = [substitute(gap, tags) for gap in _gaps((*old.control, *old.touches), (*new.control, *new.touches))]
    forwards, backwards = _solve(new.spans, old.spans, gaps), _solve(old.spans, new.spans, gaps)

    def ours(value: Term) -> Term:
        return substitute(value, tags)

    def theirs(value: Term) -> Term:
        return substitute(ours(value), {index: ours(value) for index, value in forwards.items()})

    def moved(touch: Touch) -> Touch:
        return touch.seen(forwards).seen(tags)

    if ours(old.effect) != theirs(new.effect) or any(a.seen(tags).subscripts != moved(b).subscripts for a, b in own):
        raise computes
    if control is None or any(a.seen(tags).subscripts != moved(b).subscripts for a, b in control):
        raise runs
    (domain, tests), (new_domain, new_tests) = _conditions(old), _conditions(new)
    given = [ours(each) for each in (*domain, *old.facts)]
    if len(forwards) < len(new.spans) or len(backwards) < len(old.spans):
        raise runs
    backwards = {index: ours(value) for index, value in backwards.items()}
    onto = [*map(theirs, new_domain), *(equal(span.index, theirs(_at(backwards, span))) for span in old.spans)]
    back = [substitute(ours(each), backwards) for each in domain]
    back += [equal(span.index, substitute(theirs(span.index), backwards)) for span in new.spans]
    new_given = [*map(ours, new_domain), *(substitute(ours(fact), backwards) for fact in old.facts)]
    was, now = all_of(map(ours, tests)), all_of(map(theirs, new_tests))
    if not (_follows(given, onto) and _follows(new_given, back)):
        raise runs
    if not _follows(
        [ours(fact) for fact in old.facts] + [ours(span.domain) for span in old.spans if span.name],
        map(theirs, new.facts),
    ):
        raise Mismatch("changed-statement", "the arrays of this statement no longer conform")
    if was != now and not (_follows([*given, was], [now]) and _follows([*given, now], [was])):
        raise runs
    steady = tuple(each for each in (*domain, *tests) if not any(at.startswith("read#") for at in each.indices))
    return Pair([(a, b.seen(forwards)) for a, b in (*own, *control)], steady)


def _at(values: Values, span: Span) -> Term:
    return substitute(span.index, values)


def _conditions(step: Step) -> tuple[list[Term], list[Term]]:
    """A step's conditions in two lists: those on the indices alone, and tests of data that varies with the indices."""
    on_data = [guard for guard in step.guards if any(atom.indices for atom in unknowns([guard]))]
    return [*(span.domain for span in step.spans), *(g for g in step.guards if g not in on_data)], on_data


def _follows(given: list[Term], claims: Iterable[Term]) -> bool:
    known = all_of(given)
    parts = known.args if known.function == "and" else (known,)
    claim = all_of(claims)
    wanted = claim.args if claim.function == "and" else (claim,)
    return not any(possible(known, negate(each)) for each in wanted if each not in parts)


def _zip(old: Sequence[Touch], new: Sequence[Touch]) -> list[tuple[Touch, Touch]] | None:
    """Pair up the writes and the reads of changing storage, whose order matters; None if they do not correspond."""
    ours, theirs = (
        sorted((touch for touch in touches if touch.tag or touch.write), key=lambda t: (t.storage.path, t.write))
        for touches in (old, new)
    )
    if [(t.storage.path, t.write) for t in ours] != [(t.storage.path, t.write) for t in theirs]:
        return None
    return list(zip(ours, theirs, strict=True))


def _same_reads(pairs: list[tuple[Touch, Touch]]) -> Values:
    """A substitution that gives paired reads one tag, as they see the same value if their order is kept."""
    tags: Values = {}
    for old, new in pairs:
        if old.tag and new.tag:
            kept, dropped = substitute(old.tag, tags), substitute(new.tag, tags)
            renamed = dict.fromkeys(dropped.indices, kept)
            tags = {tag: substitute(value, renamed) for tag, value in tags.items()} | renamed
    return tags


def _gaps(old: Sequence[Touch], new: Sequence[Touch]) -> list[Term]:
    """Differences of subscripts that should be zero, those of the assigned element first."""
    remaining, gaps = [touch for touch in new if touch.subscripts], []
    for touch in reversed([touch for touch in old if touch.subscripts]):
        twin = next(
            (n for n in reversed(range(len(remaining))) if remaining[n].storage.path == touch.storage.path), None
        )
        if twin is not None:
            gaps += [a - b for a, b in zip(touch.subscripts, remaining.pop(twin).subscripts, strict=False) if a and b]
    return gaps


def _solve(wanted: Sequence[Span], known: Sequence[Span], gaps: list[Term]) -> Values:
    """Solve for the wanted indices in terms of the known ones."""
    unknown = frozenset().union(*(span.index.indices for span in wanted))
    named = [span.index - other.index for span in wanted for other in known if span.name and span.name == other.name]
    values: Values = {}
    for gap in (*gaps, *named, *gaps):
        gap = substitute(gap, values)
        left = gap.indices & unknown
        factor = gap.factor_of(min(left)) if len(left) == 1 else 0
        rest = gap - Term(0, ((min(left), factor),)) if factor else gap
        if factor and not rest.indices & unknown:
            values[min(left)] = divide(-rest, Term(factor), "floor")
    for span in reversed(wanted):
        # A chunk or tile loop's variable is the start of the chunk that holds the inner loop's value.
        inner = next((other for other in wanted if span.index.indices & other.lower.indices), None)
        if not span.index.indices <= values.keys() and inner and inner.index.indices <= values.keys():
            values[min(span.index.indices)] = span.start_of(_at(values, inner))
    # With a stride that is not a constant, loops may count the positions of a statement, the last dimension outermost.
    for span, other in zip(wanted, reversed(known), strict=False) if len(wanted) == len(known) else ():
        if bool(span.name) != bool(other.name):
            values.setdefault(min(span.index.indices), other.index - other.lower + span.lower)
    for _ in wanted:
        values = {index: substitute(value, values) for index, value in values.items()}
    return {index: value for index, value in values.items() if not value.indices & unknown}
