"""Pairs each execution of an original statement with one of a generated statement, by a guess that is then checked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from psybuild.verify.meaning.proof.model import IndexRange, Step, TimedAccess
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Atom, Term, all_of, divide, equal, indices_in, negate, substitute, unknowns

Values = dict[Atom, Term]
_OTHER_VALUE = "changed-statement", "this statement no longer computes what the original did"
_OTHER_ITERATIONS = "changed-iterations", "this statement no longer runs for the same elements as in the original"


class Mismatch(Exception):
    def __init__(self, check: str, message: str) -> None:
        self.check = check
        self.message = message


@dataclass(frozen=True)
class Pair:
    """Two steps that are shown to match, with their corresponding accesses."""

    accesses: list[tuple[TimedAccess, TimedAccess]]  # both in the original's indices
    domain: tuple[Term, ...]  # the conditions on a run, without those that the change itself can affect


def pair_steps(old: Step, new: Step) -> Pair:
    """Match the executions of two steps one to one, or raise Mismatch."""
    own = _zip(old.accesses, new.accesses)
    control = _zip(old.control, new.control)
    if own is None:
        raise Mismatch(*_OTHER_VALUE)
    guess = _Correspondence(old, new, [*own, *(control or ())])
    if guess.tagged(old.effect) != guess.in_old_indices(new.effect) or not guess.keeps_elements(own):
        raise Mismatch(*_OTHER_VALUE)
    if control is None or not guess.keeps_elements(control) or not guess.is_one_to_one():
        raise Mismatch(*_OTHER_ITERATIONS)
    if not guess.keeps_conformance():
        raise Mismatch("changed-statement", "the arrays of this statement no longer conform")
    if not guess.keeps_tests():
        raise Mismatch(*_OTHER_ITERATIONS)
    domain, tests = _conditions(old)
    steady = tuple(each for each in (*domain, *tests) if not _reads_changing_data(each))
    return Pair([(a, b.seen(guess.forwards)) for a, b in (*own, *control)], steady)


class _Correspondence:
    """A guess at which execution of the new step stands for which of the old, made by equating their subscripts."""

    def __init__(self, old: Step, new: Step, accesses: list[tuple[TimedAccess, TimedAccess]]) -> None:
        self._old = old
        self._new = new
        self._tags = _same_reads(accesses)
        gaps = [self.tagged(gap) for gap in _gaps((*old.control, *old.accesses), (*new.control, *new.accesses))]
        self.forwards = _solve(new.spans, old.spans, gaps)  # the new indices in terms of the old
        self._backwards = {index: self.tagged(value) for index, value in _solve(old.spans, new.spans, gaps).items()}

    def tagged(self, value: Term) -> Term:
        """The term with one tag for each pair of reads."""
        return substitute(value, self._tags)

    def in_old_indices(self, value: Term) -> Term:
        return substitute(self.tagged(value), {index: self.tagged(each) for index, each in self.forwards.items()})

    def _in_new_indices(self, value: Term) -> Term:
        return substitute(value, self._backwards)

    def keeps_elements(self, pairs: list[tuple[TimedAccess, TimedAccess]]) -> bool:
        tags = self._tags
        return all(old.seen(tags).subscripts == new.seen(self.forwards).seen(tags).subscripts for old, new in pairs)

    def is_one_to_one(self) -> bool:
        """Whether each map leads from one step's iterations into the other's, and the other map leads back."""
        old = self._old
        new = self._new
        if len(self.forwards) < len(new.spans) or len(self._backwards) < len(old.spans):
            return False
        old_domain = _conditions(old)[0]
        new_domain = _conditions(new)[0]
        there = [self.in_old_indices(each) for each in new_domain]
        there += [equal(span.index, self.in_old_indices(self._in_new_indices(span.index))) for span in old.spans]
        back = [self._in_new_indices(self.tagged(each)) for each in old_domain]
        back += [equal(span.index, self._in_new_indices(self.in_old_indices(span.index))) for span in new.spans]
        in_new = [*map(self.tagged, new_domain), *(self._in_new_indices(self.tagged(fact)) for fact in old.facts)]
        return _follows(self._known_in_old(), there) and _follows(in_new, back)

    def keeps_conformance(self) -> bool:
        known = [*self._old.facts, *(span.domain for span in self._old.spans if span.name)]
        return _follows(list(map(self.tagged, known)), map(self.in_old_indices, self._new.facts))

    def keeps_tests(self) -> bool:
        was = all_of(map(self.tagged, _conditions(self._old)[1]))
        now = all_of(map(self.in_old_indices, _conditions(self._new)[1]))
        if was == now:
            return True
        known = self._known_in_old()
        return _follows([*known, was], [now]) and _follows([*known, now], [was])

    def _known_in_old(self) -> list[Term]:
        return [self.tagged(each) for each in (*_conditions(self._old)[0], *self._old.facts)]


def _at(values: Values, span: IndexRange) -> Term:
    return substitute(span.index, values)


def _reads_changing_data(condition: Term) -> bool:
    return any(index.startswith("read#") for index in condition.indices)


def _tests_varying_data(guard: Term) -> bool:
    return any(atom.indices for atom in unknowns([guard]))


def _conditions(step: Step) -> tuple[list[Term], list[Term]]:
    """A step's conditions in two lists: those on the indices alone, and tests of data that varies with the indices."""
    on_data = list(filter(_tests_varying_data, step.guards))
    on_indices = [span.domain for span in step.spans]
    on_indices += [guard for guard in step.guards if guard not in on_data]
    return on_indices, on_data


def _follows(given: list[Term], claims: Iterable[Term]) -> bool:
    known = all_of(given)
    parts = known.args if known.function == "and" else (known,)
    claim = all_of(claims)
    wanted = claim.args if claim.function == "and" else (claim,)
    return not any(possible(known, negate(each)) for each in wanted if each not in parts)


def _zip(old: Sequence[TimedAccess], new: Sequence[TimedAccess]) -> list[tuple[TimedAccess, TimedAccess]] | None:
    """Pair up the writes and the reads of changing storage, whose order matters; None if they do not correspond."""

    def kind(access: TimedAccess) -> tuple[tuple[str, ...], bool]:
        return access.storage.path, access.write

    ours = sorted((access for access in old if access.tag or access.write), key=kind)
    theirs = sorted((access for access in new if access.tag or access.write), key=kind)
    if list(map(kind, ours)) != list(map(kind, theirs)):
        return None
    return list(zip(ours, theirs, strict=True))


def _same_reads(pairs: list[tuple[TimedAccess, TimedAccess]]) -> Values:
    """A substitution that gives paired reads one tag, as they see the same value if their order is kept."""
    tags: Values = {}
    for old, new in pairs:
        if old.tag and new.tag:
            kept = substitute(old.tag, tags)
            dropped = substitute(new.tag, tags)
            renamed = dict.fromkeys(dropped.indices, kept)
            tags = {tag: substitute(value, renamed) for tag, value in tags.items()} | renamed
    return tags


def _gaps(old: Sequence[TimedAccess], new: Sequence[TimedAccess]) -> list[Term]:
    """Differences of subscripts that should be zero, those of the assigned element first."""
    remaining = [access for access in new if access.subscripts]
    gaps = []
    for access in reversed([access for access in old if access.subscripts]):
        twin = next(
            (n for n in reversed(range(len(remaining))) if remaining[n].storage.path == access.storage.path), None
        )
        if twin is not None:
            gaps += [a - b for a, b in zip(access.subscripts, remaining.pop(twin).subscripts, strict=False) if a and b]
    return gaps


def _solve(wanted: Sequence[IndexRange], known: Sequence[IndexRange], gaps: list[Term]) -> Values:
    """Solve for the wanted indices in terms of the known ones."""
    unknown = indices_in(span.index for span in wanted)
    named = [span.index - other.index for span in wanted for other in known if span.name and span.name == other.name]
    values = _solve_linear([*gaps, *named, *gaps], unknown)
    _solve_chunks(wanted, values)
    # With a stride that is not a constant, loops may count the positions of a statement, the last dimension outermost.
    if len(wanted) == len(known):
        for span, other in zip(wanted, reversed(known), strict=True):
            if bool(span.name) != bool(other.name):
                values.setdefault(min(span.index.indices), other.index - other.lower + span.lower)
    for _ in wanted:
        values = {index: substitute(value, values) for index, value in values.items()}
    return {index: value for index, value in values.items() if not value.indices & unknown}


def _solve_linear(gaps: list[Term], unknown: frozenset[Atom]) -> Values:
    """Solve `gap == 0` for each gap in turn that has one unknown left, and is linear in it."""
    values: Values = {}
    for gap in gaps:
        gap = substitute(gap, values)
        remaining = gap.indices & unknown
        if len(remaining) != 1:
            continue
        (index,) = remaining
        if factor := gap.factor_of(index):
            rest = gap - Term(0, ((index, factor),))
            if not rest.indices & unknown:
                values[index] = divide(-rest, Term(factor), "floor")
    return values


def _solve_chunks(wanted: Sequence[IndexRange], values: Values) -> None:
    """A chunk or tile loop's variable is the start of the chunk that holds the inner loop's value."""
    for span in reversed(wanted):
        if span.index.indices <= values.keys():
            continue
        inner = next((other for other in wanted if span.index.indices & other.lower.indices), None)
        if inner and inner.index.indices <= values.keys():
            values[min(span.index.indices)] = span.start_of(_at(values, inner))
