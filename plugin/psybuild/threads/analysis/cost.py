"""The cost model: whether a loop is worth threading, and which loop of a nest. It affects speed, never results."""

from psybuild.costs import (
    CYCLIC_CHUNK,
    CYCLIC_ITERATION_WORK,
    FEW_TRIPS,
    FORK_WORK,
    HEAVY_ITERATION_DEPTH,
    HEAVY_ITERATION_WORK,
    SHORT_TRIPS,
)
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Expr, Op, Ref
from psybuild.program import work
from psybuild.program.calls import Calls, Size
from psybuild.program.linear import Linear, atom, linear_of
from psybuild.program.survey import repeats
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of
from psybuild.threads.analysis.work_tests import ExtentPrinter, Guard, Terms
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


class TooLittle(Refusal):
    """A refusal for too little work, which also holds for every loop inside the refused one."""

    def __init__(self, operations: float, needed: int = FORK_WORK) -> None:
        unit = 10 ** (len(str(int(operations))) - 1)
        amount = f"{int(operations) // unit * unit:,}"
        super().__init__(
            f"it has too little work for threads: about {amount} operations, where a fork needs {needed:,}"
        )


class Costs:
    def __init__(self, source: Source, calls: Calls) -> None:
        self._source, self._calls = source, calls

    def size(self, count: Linear | None, analysis: LoopAnalysis) -> Size:
        """What is known at build time about a trip count."""
        if count is None or len(count.terms) > 1:
            return Size()
        if not count.terms:
            return Size(max(count.constant, 0), count.constant <= FEW_TRIPS)
        ((term, times),) = count.terms
        named = isinstance(term, Ref) and term.bare and term.name[0] != "#" and times == 1
        variable = analysis.scope.routine.variable(term.name) if named and isinstance(term, Ref) else None
        found = self._calls.size(variable.identity) if variable else Size()
        return Size(found.most and max(found.most + count.constant, 0), found.may_be_few and count.constant <= 1)

    def trips(self, nest: list[LoopAnalysis]) -> int | None:
        """An upper bound on the product of the loops' trip counts, or None if it is unknown."""
        total = 1
        for analysis in nest:
            if (most := self.size(analysis.trips, analysis).most) is None:
                return None
            total *= most
        return total

    def guard(self, analysis: LoopAnalysis, overhead: float = 0) -> Guard | None:
        """The run-time test of whether a fork pays. None if it always does; raises Refusal if it never does."""
        extents, terms, least = ExtentPrinter(analysis, self._source), Terms(), FORK_WORK + overhead
        own = work.repeated({(): 1.0}, [analysis.trips or _written_trips(analysis)])
        for (outer, trips), (inner, count) in (
            (first, second) for first in own.items() for second in analysis.work.items()
        ):
            texts, count = [], count * trips
            for factor in (*outer, *inner):
                most = self.size(linear_of(factor), analysis).most
                text = extents.factor(factor, factor in outer) if most is None else ""
                texts += [text] if text else []
                count *= 1 if text else work.guess(factor) if most is None else most
            terms[tuple(sorted(texts))] = terms.get(tuple(sorted(texts)), 0) + count
        fixed = terms.pop((), 0)
        if not terms and fixed < least:
            raise (
                TooLittle(fixed)
                if fixed < FORK_WORK
                else Refusal("copying its private arrays would cost more than it gains")
            )
        if fixed >= least:
            return None
        return Guard(terms, least - fixed, frozenset(extents.names), extents.all_safe)

    def threshold(self, analysis: LoopAnalysis, least: int) -> Guard:
        """The run-time test for a `threshold` hint: that the loop has at least `least` iterations."""
        x, extents = analysis.loop.statement, ExtentPrinter(analysis, self._source)
        assert isinstance(x, s.Do)
        span = x.upper if x.lower == x.step == ONE else Op("+", (Op("-", (x.upper, x.lower)), x.step))
        if not (trips := extents.factor(span if x.step == ONE else Op("/", (span, x.step)), True)):
            raise Refusal("its number of iterations cannot be written down, for the threshold")
        return Guard({(trips,): 1}, least, frozenset(extents.names), False)

    def wanted_depth(self, nest: list[LoopAnalysis]) -> int:
        """How many of these perfectly nested loops to collapse. Where possible, an inner one is left to vectorise."""
        depth = 1
        while depth < len(nest) and ((trips := self.trips(nest[:depth])) is None or trips < SHORT_TRIPS):
            keeps_one = any(self._is_long(each) for inner in nest[depth].loop.inner for each in inner.walk())
            if not (keeps_one or nest[depth].callees) and (
                trips is None or trips > FEW_TRIPS or not nest[depth].loop.inner
            ):
                break
            depth += 1
            if trips is None:
                break
        return depth

    def _is_long(self, loop: Loop) -> bool:
        return loop.counts and (self.trips([analysis_of(loop, loop.scope.program)]) or SHORT_TRIPS) > FEW_TRIPS

    def check_trips(self, nest: list[LoopAnalysis]) -> None:
        """Refuses a nest that has, or may have, too few iterations, so that the loops inside it are tried instead."""
        analysis, trips = nest[0], self.trips(nest)
        if trips is not None and trips <= FEW_TRIPS:
            raise Refusal(f"it has only {trips} iteration{'s' * (trips != 1)}")
        wide = analysis.has_own_sizes or any(
            len(factors) >= HEAVY_ITERATION_DEPTH or count > HEAVY_ITERATION_WORK
            for factors, count in analysis.work.items()
        )
        wide |= any(not (callee.specifics or callee.maybe_data) for callee, _ in analysis.callees)
        if len(nest) == 1 and wide and self.size(analysis.trips, analysis).may_be_few:
            raise Refusal("it may have only a few iterations, and each may have enough work for threads of its own")

    def check_callees(self, analysis: LoopAnalysis) -> None:
        """Refuses a loop whose heavy callee is called more often elsewhere, as the callee would lose its threads."""
        own = self.repeats(analysis.loop)
        for callee, line in analysis.callees:
            for specific in (each for each in callee.specifics if not (each.unit.interface_only or each.unit.pure)):
                heavy = work.nominal(dict(analysis.scope.program.summary(specific).work)) >= FORK_WORK
                if heavy and self._calls.callers(specific.key).serial_repeats > own:
                    raise Refusal(f"'{callee.name}' is called more often elsewhere, and keeps threads of its own", line)

    def repeats(self, loop: Loop) -> int:
        """How many loops around this one, in its callers too, repeat over the same data, as a time loop does."""
        own = sum(isinstance(each.statement, s.Do) and repeats(each.statement) for each in loop.enclosing)
        return own + self._calls.callers(loop.routine.scope.key).repeats

    def is_repeated(self, loop: Loop) -> bool:
        return bool(loop.outer or self._calls.callers(loop.routine.scope.key).loops)

    def is_over_data(self, loop: Loop) -> bool:
        """Whether a loop around this one, here or in a caller, runs over data, so that this one does only a slice."""
        return len(loop.enclosing) + self._calls.callers(loop.routine.scope.key).loops > self.repeats(loop)


def schedule(analysis: LoopAnalysis) -> str:
    """The loop's schedule: static, or cyclic if the iterations grow or shrink, with larger chunks for small ones."""
    if not analysis.uneven:
        return "static"
    return "static,1" if work.nominal(analysis.work) >= CYCLIC_ITERATION_WORK else f"static,{CYCLIC_CHUNK}"


def _written_trips(analysis: LoopAnalysis) -> Linear:
    """The trip count as one opaque term, for bounds that are not linear."""
    x = analysis.loop.statement
    assert isinstance(x, s.Do)
    span: Expr = x.upper if x.lower == ONE else Op("-", (x.upper, x.lower))
    return atom(span if x.step == ONE else Op("/", (span, x.step)))
