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
    strays: int = 0  # failures that did not recur
    _rest: Rungs | None = None  # all but the faults that have been found

    def run(self) -> list[Culprit]:
        """A pass is believed less once the test has shown itself unsteady. The verdict is run afresh, both ways."""
        self._rest = self.tops = self._rest or self.tops
        while True:
            if self._test(self.tops, max(_FIRST_TRIES, self.least_repeats)) != BAD:
                raise NothingFailsError
            repeats, needed = self.repeats(), self._files()
            culprits = self._narrow(needed)
            if not self._fails_again(culprits[0].bad if needed else (0,) * len(self.tops)):
                self.tops = self._rest
            elif not needed:
                raise FailsAnywayError
            elif smaller := [each.good for each in culprits if self._test_afresh(each.good, repeats) == BAD]:
                self.tops = smaller[0]  # each round starts from less, or repeats more, so the rounds end
            elif self.repeats() <= repeats:
                return culprits

    def fails_without(self, culprits: list[Culprit]) -> bool:
        """If so, `run` finds the next fault."""
        first, rest = culprits[0], self._rest or self.tops
        self._rest = (*rest[: first.file], first.good[first.file], *rest[first.file + 1 :])
        return self._test(self._rest) == BAD and self._fails_again(self._rest)

    def _fails_again(self, rungs: Rungs) -> bool:
        """If it does not, its failures are struck out, as of a launch that went wrong."""
        results = self.history[rungs]
        for _ in range(max(_FIRST_TRIES, 3 * self.least_repeats, self.repeats())):
            results.append(self.trial(rungs))
            if results[-1] == BAD:
                if GOOD not in results:
                    results.append(self.trial(rungs))  # another chance for the test to show itself unsteady
                return True
        self.strays += results.count(BAD)
        results[:] = [each for each in results if each != BAD]
        return False

    def _test_afresh(self, rungs: Rungs, repeats: int) -> str:
        return self._test(rungs, max(len(self.history.get(rungs, ())) + 1, repeats))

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

    def _test(self, rungs: Rungs, times: int | None = None) -> str:
        results = self.history.setdefault(rungs, [])
        while len(results) < (times or self.repeats()) and UNTESTABLE not in results and BAD not in results:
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
