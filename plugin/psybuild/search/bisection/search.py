"""The bisection algorithm. Each file is a ladder of settings, from unchanged at rung 0 to fully transformed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

Rungs = tuple[int, ...]  # one for each file
GOOD = "good"
BAD = "bad"
UNTESTABLE = "untestable"

MAX_REPEATS = 50
_FIRST_TRIES = 8  # passes needed before concluding that nothing fails
_DOUBT = 0.01  # the accepted chance that a flaky test passes every repeat of a faulty build


class NothingFailsError(Exception):
    pass


class FailsAnywayError(Exception):
    pass


@dataclass(frozen=True)
class Culprit:
    """A file at fault, with a passing and a failing configuration on either side of the fault."""

    file: int
    good: Rungs
    bad: Rungs  # differs from `good` in this file alone


def _includes(rungs: Rungs, other: Rungs) -> bool:
    """Whether every file is transformed at least as far as in `other`."""
    return all(ours >= theirs for ours, theirs in zip(rungs, other, strict=True))


def _with_rung(rungs: Sequence[int], file: int, rung: int) -> Rungs:
    return (*rungs[:file], rung, *rungs[file + 1 :])


def _narrowed(low: int, high: int, tried: int, verdict: str) -> tuple[int, int]:
    """The last index known to pass and the first known to fail, after a trial between them."""
    if verdict == BAD:
        return low, tried
    if verdict == GOOD:
        return tried, high
    return low, high


@dataclass
class Search:
    tops: Rungs
    plain: Rungs  # each file's rung for PSyclone's pass with no script
    trial: Callable[[Rungs], str]
    history: dict[Rungs, list[str]] = field(default_factory=dict)
    least_repeats: int = 1
    strays: int = 0  # failures that did not recur
    _rest: Rungs | None = None  # the top rungs, with the faults found so far undone

    def run(self) -> list[Culprit]:
        """Finds the files and rungs at fault, and confirms them by rerunning the passing and failing builds.

        Passes are repeated more often once the test has shown itself flaky.
        """
        self._rest = self.tops = self._rest or self.tops
        while True:
            if self._test(self.tops, max(_FIRST_TRIES, self.least_repeats)) != BAD:
                raise NothingFailsError
            repeats = self.repeats()
            needed = self._files()
            culprits = self._narrow(needed)
            if not self._fails_again(culprits[0].bad if needed else (0,) * len(self.tops)):
                self.tops = self._rest
            elif not needed:
                raise FailsAnywayError
            elif smaller := [each.good for each in culprits if self._test_afresh(each.good, repeats) == BAD]:
                self.tops = smaller[0]  # each round has lower rungs or more repeats, so the loop ends
            elif self.repeats() <= repeats:
                return culprits

    def fails_without(self, culprits: list[Culprit]) -> bool:
        """Whether the test still fails with the first culprit undone. If so, `run` then finds the next fault."""
        first = culprits[0]
        rest = self._rest or self.tops
        self._rest = _with_rung(rest, first.file, first.good[first.file])
        return self._test(self._rest) == BAD and self._fails_again(self._rest)

    def _fails_again(self, rungs: Rungs) -> bool:
        """Whether a failure recurs. If not, it is dropped from the history as a stray, such as a bad launch."""
        results = self.history[rungs]
        for _ in range(max(_FIRST_TRIES, 3 * self.least_repeats, self.repeats())):
            results.append(self.trial(rungs))
            if results[-1] == BAD:
                if GOOD not in results:
                    results.append(self.trial(rungs))  # another chance for the test to show itself flaky
                return True
        self.strays += results.count(BAD)
        results[:] = [each for each in results if each != BAD]
        return False

    def _test_afresh(self, rungs: Rungs, repeats: int) -> str:
        return self._test(rungs, max(len(self.history.get(rungs, ())) + 1, repeats))

    def repeats(self) -> int:
        """How many passes make a build good, estimated from how often builds with a known fault have passed."""
        failing = [rungs for rungs, results in self.history.items() if BAD in results]
        faulty = []
        for rungs, results in self.history.items():
            if any(_includes(rungs, known) for known in failing):
                faulty += results
        passes = faulty.count(GOOD)
        failures = faulty.count(BAD)
        # A later transformation may undo an earlier one's harm, so only a build that both passed and failed proves the
        # test flaky.
        if not any(GOOD in self.history[rungs] for rungs in failing):
            return self.least_repeats
        needed = math.ceil(math.log(_DOUBT) / math.log((passes + 1) / (passes + failures + 2)))
        return max(self.least_repeats, min(needed, MAX_REPEATS))

    def _test(self, rungs: Rungs, times: int | None = None) -> str:
        results = self.history.setdefault(rungs, [])
        while len(results) < (times or self.repeats()) and UNTESTABLE not in results and BAD not in results:
            results.append(self.trial(rungs))
        return BAD if BAD in results else GOOD if GOOD in results else UNTESTABLE

    def _files(self) -> list[int]:
        """A minimal set of files that fail when transformed together. Each file in it costs one binary search."""
        needed: list[int] = []
        rest = len(self.tops)

        def with_first(count: int) -> Rungs:
            return tuple(top if file < count or file in needed else 0 for file, top in enumerate(self.tops))

        while self._test(with_first(0)) != BAD and rest:
            low, high = self._boundary(0, rest, with_first)
            needed = [*range(low, high), *needed]
            rest = low
        return needed

    def _narrow(self, needed: list[int]) -> list[Culprit]:
        """Finds the lowest failing rung of each needed file."""
        rungs = [top if file in needed else 0 for file, top in enumerate(self.tops)]
        below = {}
        for file in needed:
            at = partial(_with_rung, rungs, file)
            low = 0
            high = self.tops[file]
            plain = self.plain[file]
            if low < plain < high:
                low, high = _narrowed(low, high, plain, self._test(at(plain)))
            below[file], rungs[file] = self._boundary(low, high, at)
        return [Culprit(file, _with_rung(rungs, file, low), tuple(rungs)) for file, low in below.items()]

    def _boundary(self, low: int, high: int, rungs: Callable[[int], Rungs]) -> tuple[int, int]:
        """Binary search for the last index that passes and the first that fails. Any between them are untestable."""
        untried = set(range(low + 1, high))
        while between := [each for each in untried if low < each < high]:
            middle = min(between, key=lambda each: (abs(2 * each - low - high), each))
            untried.remove(middle)
            low, high = _narrowed(low, high, middle, self._test(rungs(middle)))
        return low, high
