"""The search itself. It knows files only as ladders, from no change at rung 0 to all of it at the top."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

Rungs = tuple[int, ...]  # one for each file
GOOD, BAD, UNTESTABLE = "good", "bad", "untestable"

MAX_REPEATS = 50
_FIRST_TRIES = 8  # before believing that nothing is wrong
_DOUBT = 0.01  # the accepted chance that an unsteady test passes every repeat of a faulty build


class NothingFailsError(Exception):
    pass


class FailsAnywayError(Exception):
    pass


@dataclass(frozen=True)
class Culprit:
    file: int
    good: Rungs
    bad: Rungs  # differs from `good` in this file alone


@dataclass
class Search:
    tops: Rungs
    plain: Rungs  # the rung of the pass with no script
    trial: Callable[[Rungs], str]
    history: dict[Rungs, list[str]] = field(default_factory=dict)
    least_repeats: int = 1

    def run(self) -> list[Culprit]:
        """A failure is always believed. A pass is believed less once the test has shown itself unsteady."""
        if self._test(self.tops, max(_FIRST_TRIES, self.least_repeats)) != BAD:
            raise NothingFailsError
        while True:
            repeats = self.repeats()
            culprits = self._narrow(self._files())
            self._test(culprits[0].bad, 2, until_bad=False)
            smaller = [culprit.good for culprit in culprits if self._test(culprit.good, max(2, repeats)) == BAD]
            if smaller:
                self.tops = smaller[0]  # each round starts from less, or repeats more, so the rounds end
            elif self.repeats() <= repeats:
                return culprits

    def repeats(self) -> int:
        """From how often builds that hold a known fault have passed."""
        failing = [rungs for rungs, results in self.history.items() if BAD in results]
        faulty = [
            result
            for rungs, results in self.history.items()
            if any(all(a <= b for a, b in zip(least, rungs, strict=True)) for least in failing)
            for result in results
        ]
        passes, failures = faulty.count(GOOD), faulty.count(BAD)
        # A later transformation may undo an earlier one's harm, so only a build that did both proves it unsteady.
        if not any(GOOD in self.history[rungs] for rungs in failing):
            return self.least_repeats
        needed = math.ceil(math.log(_DOUBT) / math.log((passes + 1) / (passes + failures + 2)))
        return max(self.least_repeats, min(needed, MAX_REPEATS))

    def _test(self, rungs: Rungs, times: int | None = None, until_bad: bool = True) -> str:
        results = self.history.setdefault(rungs, [])
        while len(results) < (times or self.repeats()) and UNTESTABLE not in results:
            if until_bad and BAD in results:
                break
            results.append(self.trial(rungs))
        return BAD if BAD in results else GOOD if GOOD in results else UNTESTABLE

    def _files(self) -> list[int]:
        """A set that fails, from which none can be left out. Each costs one binary search."""
        needed: list[int] = []
        rest = len(self.tops)

        def with_first(count: int) -> Rungs:
            return tuple(top if file < count or file in needed else 0 for file, top in enumerate(self.tops))

        while self._test(with_first(0)) != BAD and rest:
            low, high = self._boundary(0, rest, with_first)
            needed, rest = [*range(low, high), *needed], low
        if not needed:
            raise FailsAnywayError
        return needed

    def _narrow(self, needed: list[int]) -> list[Culprit]:
        rungs = [top if file in needed else 0 for file, top in enumerate(self.tops)]
        below = {}
        for file in needed:

            def at(rung: int, file: int = file) -> Rungs:
                return (*rungs[:file], rung, *rungs[file + 1 :])

            low, high, plain = 0, self.tops[file], self.plain[file]
            if low < plain < high:
                verdict = self._test(at(plain))
                low, high = (low, plain) if verdict == BAD else (plain, high) if verdict == GOOD else (low, high)
            below[file], rungs[file] = self._boundary(low, high, at)
        return [Culprit(file, (*rungs[:file], low, *rungs[file + 1 :]), tuple(rungs)) for file, low in below.items()]

    def _boundary(self, low: int, high: int, rungs: Callable[[int], Rungs]) -> tuple[int, int]:
        """The last that passes and the first that fails, with nothing between them that can be tested."""
        untried = set(range(low + 1, high))
        while between := [each for each in untried if low < each < high]:
            middle = min(between, key=lambda each: (abs(2 * each - low - high), each))
            untried.remove(middle)
            verdict = self._test(rungs(middle))
            low, high = (low, middle) if verdict == BAD else (middle, high) if verdict == GOOD else (low, high)
        return low, high
