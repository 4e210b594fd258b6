"""Rectangular sections of variables, and how they contain, join and sweep out one another."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from psybuild.fortran.expressions import Expr, Part, Range, Ref
from psybuild.program.integers.linear import Linear, atom, temporary
from psybuild.program.scopes.names import Variable

Span = tuple[Linear | None, Linear | None]  # the first and last subscript; None is the array's own bound
WHOLE: Span = (None, None)
MAX_SECTIONS = 8  # of one variable, before they are widened


class Section(NamedTuple):
    variable: Variable
    path: tuple[str, ...] = ()  # components
    spans: tuple[tuple[Span, ...], ...] = ((),)  # for the variable and each component; empty for all of it
    exact: bool = True  # if false, the access is only known to lie somewhere within the section

    def reference(self, name: str) -> Ref:
        names = (name, *self.path)
        return Ref(tuple(Part(n, tuple(map(_subscript, s)) or None) for n, s in zip(names, self.spans, strict=True)))

    @property
    def flat(self) -> list[Span]:
        return [span for part in self.spans for span in part]

    def with_spans(self, flat: list[Span], exact: bool) -> "Section":
        remaining = iter(flat)
        parts = (tuple(next(remaining) for _ in part) for part in self.spans)
        spans = tuple(() if all(span == WHOLE for span in part) else part for part in parts)
        return Section(self.variable, self.path, spans, self.exact and exact)

    @property
    def blurred(self) -> "Section":
        """An inexact section that covers the whole of the same variable or component."""
        return Section(self.variable, self.path, ((),) * len(self.spans), False)


def _subscript(span: Span) -> Expr:
    first, last = span
    if first and first == last:
        return first.expr
    return Range(first.expr if first else None, last.expr if last else None)


def _reaches(outer: Linear | None, inner: Linear | None, direction: int) -> bool:
    if outer is None or inner is None:
        return outer is None
    gap = outer.above(inner)
    return gap is not None and gap * direction >= 0


def contains(outer: Section, inner: Section) -> bool:
    if outer.path != inner.path[: len(outer.path)]:
        return False
    for ours, theirs in zip(outer.spans, inner.spans, strict=False):
        if ours and (not theirs or len(ours) != len(theirs)):
            return False
        for (low, high), (first, last) in zip(ours, theirs, strict=False):
            if not (_reaches(low, first, -1) and _reaches(high, last, 1)):
                return False
    return True


def joined(first: Section, second: Section) -> Section | None:
    """Their union, if it is a section: they differ in one dimension, where one starts just as the other ends."""
    if first.path != second.path or list(map(len, first.spans)) != list(map(len, second.spans)):
        return None
    ours = first.flat
    theirs = second.flat
    differing = [at for at, span in enumerate(ours) if span != theirs[at]]
    if len(differing) != 1:
        return None
    at = differing[0]
    for (low, end), (start, high) in ((ours[at], theirs[at]), (theirs[at], ours[at])):
        gap = start.above(end) if start and end else None
        # Where a part may be empty, the other may reach beyond the join.
        if gap is not None and gap <= 1 and _reaches(low, start, -1) and _reaches(high, end, 1):
            return first.with_spans([*ours[:at], (low, high), *ours[at + 1 :]], second.exact)
    return None


def certain_union(first: Section, second: Section) -> Section | None:
    """As `joined`, for sections that are surely set: the result may be smaller than their union, but never larger."""
    if first.path != second.path or list(map(len, first.spans)) != list(map(len, second.spans)):
        return None
    ours = first.flat
    theirs = second.flat
    differing = [at for at, span in enumerate(ours) if span != theirs[at]]
    for at in differing if len(differing) == 1 else ():
        for (low, end), (start, high) in ((ours[at], theirs[at]), (theirs[at], ours[at])):
            if start and end and start.above(end) == 1:
                return first.with_spans([*ours[:at], (low, high), *ours[at + 1 :]], True)
    return joined(first, second)


def with_section(known: tuple[Section, ...], new: Section, surely: bool = False) -> tuple[Section, ...]:
    """Add a section to a variable's sections, merging where possible. `surely` says that they are certain writes."""
    if any(contains(each, new) and (each.exact or not new.exact) for each in known):
        return known
    rest = [each for each in known if not (contains(new, each) and (new.exact or not each.exact))]
    for at in reversed(range(len(rest))):
        both = (
            certain_union(rest[at], new) if surely else joined(rest[at], new) if rest[at].exact == new.exact else None
        )
        if both:
            loses = not (contains(both, rest[at]) and contains(both, new))
            kept = [*rest, new] if surely and loses else rest[:at] + rest[at + 1 :]
            return (*kept, both) if surely and loses else with_section(tuple(kept), both, surely)
    return (*rest, new)


def widened(sections: Iterable[Section]) -> list[Section]:
    """Cover the sections with fewer: more than MAX_SECTIONS of one component are replaced by their bounding section."""
    by_path: dict[tuple[str, ...], list[Section]] = {}
    for section in sections:
        by_path.setdefault(section.path, []).append(section)
    return [each for group in by_path.values() for each in (group if len(group) <= MAX_SECTIONS else [_hull(group)])]


def _hull(group: list[Section]) -> Section:
    first = group[0]
    if any(list(map(len, each.spans)) != list(map(len, first.spans)) for each in group):
        return first.blurred
    spans: list[Span] = []
    for column in zip(*(each.flat for each in group), strict=True):
        lows, highs = zip(*column, strict=True)
        low = next((each for each in lows if all(_reaches(each, other, -1) for other in lows)), None)
        spans.append((low, next((each for each in highs if all(_reaches(each, other, 1) for other in highs)), None)))
    return first.with_spans(spans, False)


class Sweep(NamedTuple):
    """A loop's range. Temporaries numbered `counter` or higher have a meaning only within one iteration."""

    counter: int
    least: Linear | None
    greatest: Linear | None
    step: int  # 0 if it is not a constant

    @property
    def runs(self) -> bool:
        gap = self.greatest.above(self.least) if self.greatest and self.least else None
        return gap is not None and gap >= 0

    def factor(self, bound: Linear | None) -> int:
        return bound.factor_of(temporary(self.counter)) if bound else 0

    @lru_cache(maxsize=5000)  # noqa: B019  (a sweep is a small value)
    def extreme(self, bound: Linear | None, direction: int) -> Linear | None:
        """The greatest value of a bound over the iterations or, if `direction` is negative, the least."""
        if bound is None or not any(number >= self.counter for number in bound.temporaries):
            return bound
        factor = self.factor(bound)
        rest = bound.without(temporary(self.counter))
        end = self.greatest if factor * direction > 0 else self.least
        return None if end is None or any(n >= self.counter for n in rest.temporaries) else rest.plus(end, factor)

    def over(self, section: Section) -> Section:
        """The union of a section over all iterations. To be exact, it must be empty if the loop does not run."""
        before = section.flat
        after = [(self.extreme(low, -1), self.extreme(high, 1)) for low, high in before]
        moved = [(span, swept) for span, swept in zip(before, after, strict=True) if span != swept]
        if not moved:
            return section if self.runs else section._replace(exact=False)
        (low, high), swept = moved[0]
        dense = len(moved) == 1 and low == high and abs(self.factor(low) * self.step) == 1 and None not in swept
        return section.with_spans(after, dense)

    def ends(self, section: Section) -> list[Section]:
        """The two ends of a window that slides with the counter, such as `a(i:i + 1)`. Empty for any other section.

        Each end sweeps out an exact section, which the window does not, as its union is not empty if the loop is.
        """
        spans = section.flat
        moved = [at for at, span in enumerate(spans) if any(map(self.factor, span))]
        if not section.exact or len(moved) != 1:
            return []
        at = moved[0]
        low, high = spans[at]
        width = high.above(low) if low and high else None
        if width is None or width <= 0:
            return []
        return [section.with_spans([*spans[:at], (end, end), *spans[at + 1 :]], True) for end in (low, high)]

    def not_set_earlier(self, read: Section, each_sets: Iterable[Section]) -> Section:
        """The part of a read that no earlier iteration has set.

        If every iteration sets `c(k)`, only the first iteration's `c(k - 1)` comes from before the loop.
        """
        first = self.least if self.step > 0 else self.greatest
        if abs(self.step) != 1 or first is None:
            return read
        counter = atom(temporary(self.counter))
        for section in each_sets:
            local = any(n > self.counter for span in section.flat for end in span if end for n in end.temporaries)
            earlier = self._at(section, counter.plus(-self.step))
            if not local and earlier and earlier != section and contains(earlier, read):
                return self._at(read, first) or read
        return read

    @lru_cache(maxsize=500)  # noqa: B019
    def _at(self, section: Section, value: Linear) -> Section | None:
        spans: list[Span] = []
        for span in section.flat:
            ends = []
            for end in span:
                factor = self.factor(end)
                rest = end and end.without(temporary(self.counter))
                if rest and self.counter in rest.temporaries:
                    return None
                ends.append(rest and rest.plus(value, factor))
            spans.append((ends[0], ends[1]))
        return section.with_spans(spans, True)


def paths_meet(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Whether two chains of components of one variable share storage, as one leads on from the other."""
    return first[: len(second)] == second[: len(first)]
