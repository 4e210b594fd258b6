"""The cost model: whether a loop is worth threading, and which loop of a nest. It affects speed, never results."""

from itertools import product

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
from psybuild.program.integers.linear import Linear, atom, linear_of
from psybuild.program.linked.calls import Calls, Size
from psybuild.program.linked.survey import repeats
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of
from psybuild.threads.analysis.work_tests import ExtentPrinter, Terms, WorkTest, add_term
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
        self._source = source
        self._calls = calls

    def size(self, count: Linear | None, analysis: LoopAnalysis) -> Size:
        """What is known at build time about a trip count."""
        if count is None or len(count.terms) > 1:
            return Size()
        if not count.terms:
            return Size(max(count.constant, 0), count.constant <= FEW_TRIPS)
        ((term, coefficient),) = count.terms
        variable = None
        if coefficient == 1 and isinstance(term, Ref) and term.bare and not term.name.startswith("#"):
            variable = analysis.scope.routine.variable(term.name)
        known = self._calls.size(variable.identity) if variable else Size()
        most = known.most and max(known.most + count.constant, 0)
        return Size(most, known.may_be_few and count.constant <= 1)

    def trips(self, nest: list[LoopAnalysis]) -> int | None:
        """An upper bound on the product of the loops' trip counts, or None if it is unknown."""
        total = 1
        for analysis in nest:
            if (most := self.size(analysis.trips, analysis).most) is None:
                return None
            total *= most
        return total

    def work_test(self, analysis: LoopAnalysis, overhead: float = 0) -> WorkTest | None:
        """The run-time test of whether a fork pays. None if it always does; raises Refusal if it never does."""
        printer = ExtentPrinter(analysis, self._source)
        terms = self._work_terms(analysis, printer)
        fixed = terms.pop((), 0)
        needed = FORK_WORK + overhead
        if fixed >= needed:
            return None
        if terms:
            return WorkTest(terms, needed - fixed, frozenset(printer.names), printer.all_safe)
        if fixed < FORK_WORK:
            raise TooLittle(fixed)
        raise Refusal("copying its private arrays would cost more than it gains")

    def _work_terms(self, analysis: LoopAnalysis, printer: ExtentPrinter) -> Terms:
        """The whole loop's work. An extent is a number if the build bounds it, or else Fortran, or else a guess."""
        terms = Terms()
        iterations = work.repeated({(): 1.0}, [analysis.trips or _written_trips(analysis)])
        for (outer, trips), (inner, operations) in product(iterations.items(), analysis.work.items()):
            count = operations * trips
            texts = []
            for factor in (*outer, *inner):
                if (most := self.size(linear_of(factor), analysis).most) is not None:
                    count *= most
                elif text := printer.factor(factor, is_evaluated=factor in outer):
                    texts.append(text)
                else:
                    count *= work.guess(factor)
            add_term(terms, tuple(sorted(texts)), count)
        return terms

    def threshold(self, analysis: LoopAnalysis, least: int) -> WorkTest:
        """The run-time test for a `threshold` hint: that the loop has at least `least` iterations."""
        header = analysis.loop.statement
        assert isinstance(header, s.Do)
        count = header.upper
        if not header.lower == header.step == ONE:
            count = Op("+", (Op("-", (header.upper, header.lower)), header.step))
        if header.step != ONE:
            count = Op("/", (count, header.step))
        printer = ExtentPrinter(analysis, self._source)
        trips = printer.factor(count, is_evaluated=True)
        if not trips:
            raise Refusal("its number of iterations cannot be written down, for the threshold")
        return WorkTest({(trips,): 1}, least, frozenset(printer.names), is_safe=False)

    def wanted_depth(self, nest: list[LoopAnalysis]) -> int:
        """How many of these perfectly nested loops to collapse. Where possible, an inner one is left to vectorise."""
        for depth in range(1, len(nest)):
            trips = self.trips(nest[:depth])
            if trips is not None and trips >= SHORT_TRIPS:
                return depth
            following = nest[depth]
            leaves_a_long_loop = any(map(self._is_long, following.loop.descendants))
            has_too_few = trips is not None and trips <= FEW_TRIPS and bool(following.loop.inner)
            if not (leaves_a_long_loop or following.callees or has_too_few):
                return depth
            if trips is None:
                return depth + 1
        return len(nest)

    def _is_long(self, loop: Loop) -> bool:
        return loop.counts and (self.trips([analysis_of(loop, loop.scope.program)]) or SHORT_TRIPS) > FEW_TRIPS

    def check_trips(self, nest: list[LoopAnalysis]) -> None:
        """Refuses a nest that has, or may have, too few iterations, so that the loops inside it are tried instead."""
        trips = self.trips(nest)
        if trips is not None and trips <= FEW_TRIPS:
            raise Refusal("it has only 1 iteration" if trips == 1 else f"it has only {trips} iterations")
        outer = nest[0]
        if len(nest) == 1 and _has_heavy_iterations(outer) and self.size(outer.trips, outer).may_be_few:
            raise Refusal("it may have only a few iterations, and each may have enough work for threads of its own")

    def check_callees(self, analysis: LoopAnalysis) -> None:
        """Refuses a loop whose heavy callee is called more often elsewhere, as the callee would lose its threads."""
        own = self.repeats(analysis.loop)
        for callee, line in analysis.callees:
            for specific in callee.specifics:
                if specific.unit.interface_only or specific.unit.pure:
                    continue
                summary = analysis.scope.program.summary(specific)
                is_heavy = work.nominal(dict(summary.work)) >= FORK_WORK
                if is_heavy and self._calls.callers(specific.key).serial_repeats > own:
                    raise Refusal(f"'{callee.name}' is called more often elsewhere, and keeps threads of its own", line)

    def repeats(self, loop: Loop) -> int:
        """How many loops around this one, in its callers too, repeat over the same data, as a time loop does."""
        own = sum(isinstance(outer.statement, s.Do) and repeats(outer.statement) for outer in loop.enclosing)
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


def _has_heavy_iterations(analysis: LoopAnalysis) -> bool:
    """Whether one iteration may have enough work for threads of its own."""
    if analysis.has_own_sizes:
        return True
    for factors, count in analysis.work.items():
        if len(factors) >= HEAVY_ITERATION_DEPTH or count > HEAVY_ITERATION_WORK:
            return True
    return any(not (callee.specifics or callee.maybe_data) for callee, _ in analysis.callees)


def _written_trips(analysis: LoopAnalysis) -> Linear:
    """The trip count as one opaque term, for bounds that are not linear."""
    header = analysis.loop.statement
    assert isinstance(header, s.Do)
    span: Expr = header.upper if header.lower == ONE else Op("-", (header.upper, header.lower))
    return atom(span if header.step == ONE else Op("/", (span, header.step)))
