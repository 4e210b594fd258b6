"""The attempt to thread a `do` loop: its cost, schedule, stack, tests at run time, safeguards and `simd` loops."""

import math

from psybuild.costs import MAX_COLLAPSE, PRIVATE_COPY_WORK_PER_BYTE, SHORT_TRIPS
from psybuild.fortran import statements as s
from psybuild.fortran.layout import CONDITIONAL
from psybuild.fortran.printer import Unwritable, printed, with_brackets
from psybuild.hints.matching import Given
from psybuild.policy.hinted import HintedSource
from psybuild.program.scopes.stack_use import THREAD_STACK
from psybuild.records.finding import Finding
from psybuild.threads.analysis import compiler_faults, cost, rounding, stack, vectors
from psybuild.threads.analysis.cost import Costs
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.analysis.privatisation import why_not_private
from psybuild.threads.analysis.sharing import LASTPRIVATE, PRIVATE, SHARED
from psybuild.threads.loop_attempt import LoopAttempt
from psybuild.threads.safeguarding import OrderShows, Safeguards
from psybuild.transform.copies import Copier
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


class ThreadingAttempt(LoopAttempt):
    def __init__(
        self, loop: Loop, given: Given, hinted: HintedSource, costs: Costs, safeguards: Safeguards | None = None
    ) -> None:
        """Without `safeguards`, it serves only to prove that the loop could be threaded."""
        self._safeguards = safeguards
        self._is_automatic = given.blanket and not given.required  # so the cost model has a say
        self._unordered_extreme: Refusal | None = None  # of a `max` or `min` that needs the `reductions` hint
        self._not_vectorised = set[Loop]()
        super().__init__(loop, given, hinted, costs)
        if safeguards:
            safeguards.for_callers(self.parallel, self._is_automatic)

    def _check_loop(self) -> None:
        if self._is_automatic:
            self._costs.work_test(self.analysis)  # raises if a fork can never pay
            self._costs.check_callees(self.analysis)
        if self._safeguards:
            compiler_faults.check_body(self.loop, self.hinted.source.compilation)

    def _nest(self) -> list[LoopAnalysis]:
        if not self._is_automatic:
            return super()._nest()
        is_asked = "collapse" in self.hints
        if not is_asked and (self._costs.trips([self.analysis]) or 0) >= SHORT_TRIPS:
            return [self.analysis]
        if self._safeguards and self._safeguards.stops(self.loop).shows_order:
            self.shallower = Refusal("its first failure must be the one that is reported")
            return [self.analysis]
        if is_asked:
            return super()._nest()
        nest = self._nest_to_depth(MAX_COLLAPSE)
        return nest[: self._costs.wanted_depth(nest)]

    def _start(self, nest: list[LoopAnalysis]) -> None:
        if self._is_automatic:
            self._costs.check_trips(nest)
        super()._start(nest)
        self.parallel.schedule = self._schedule()

    def _schedule(self) -> str:
        given = self.parallel.given
        if "schedule" in self.hints:
            return str(self.hints["schedule"].value)
        if given.value != "static":
            return self.parallel.schedule
        if self._safeguards and self.needs_proof:
            compilation = self.hinted.source.compilation
            if chunks := rounding.chunks_for(self._analyses[-1], self._costs, compilation):
                return chunks
        return cost.schedule(self.analysis) if given.blanket else "static"

    def _propose(self) -> None:
        parallel = self.parallel
        parallel.sharing = self._first_candidates()
        keeps_a_counter = LASTPRIVATE in parallel.sharing.values()
        if keeps_a_counter and parallel.depth > 1:
            self._collapse_less(Refusal("a counter's last value may be needed after the loop"))
            return
        copy_sizes = stack.private_copy_sizes(self.analysis, parallel.sharing)
        need = stack.stack_need(self.analysis, self.hinted.source)
        self.stack = need.fixed + sum(size or 0 for size in copy_sizes.values())
        serial_if = []
        if keeps_a_counter and not self.analysis.sweep.runs:
            serial_if.append(self._zero_trip_test())
        if self._is_automatic:
            self._weigh_work(copy_sizes)
            serial_if += need.overflow_tests
            serial_if += stack.private_overflow_tests(self.analysis, copy_sizes)
            self._choose_simd_loops()
            parallel.invariants = self._invariants()
        if threshold := self.hints.get("threshold"):
            parallel.work_test = self._costs.threshold(self.analysis, threshold.value)
            parallel.is_versioned = self._costs.is_repeated(self.loop)
        parallel.serial_if = tuple(serial_if)
        self._add_safeguards()
        if serial_if or parallel.is_versioned:
            self._check_serial_copy()

    def _weigh_work(self, copy_sizes: dict[str, int | None]) -> None:
        parallel = self.parallel
        copied_bytes = sum(size or 0 for name, size in copy_sizes.items() if parallel.sharing[name] != PRIVATE)
        test = self._costs.work_test(self.analysis, copied_bytes * PRIVATE_COPY_WORK_PER_BYTE)
        parallel.work_test = test
        parallel.is_versioned = test is not None and test.may_well_fail and self._costs.is_repeated(self.loop)

    def _choose_simd_loops(self) -> None:
        """Leaves out a collapsed nest's inner loops, and a loop whose scalars have clauses that `simd` lacks."""
        parallel = self.parallel
        left_out = self._not_vectorised | {level.loop for level in self._analyses[1:]}
        if any(clause not in (PRIVATE, SHARED) for clause in parallel.sharing.values()):
            left_out.add(self.loop)
        private = set(parallel.with_clause(PRIVATE))
        parallel.simd_loops = {}
        for loop in self.loop.walk():
            if loop in left_out:
                continue
            scalars = vectors.scalars_if_vector(loop, self.hinted.source.compilation)
            if scalars is not None and private.issuperset(scalars):
                parallel.simd_loops[loop] = scalars

    def _invariants(self) -> list[str]:
        if not self._safeguards:
            return []
        aliased = self._safeguards.evidently_aliased(self.analysis)
        names = [name for name in rounding.invariant_factors(self.analysis) if name not in aliased]
        return [name for name in names if not why_not_private(self._variables[name], self.analysis)]

    def _add_safeguards(self) -> None:
        self._unordered_extreme = None
        if not self._safeguards:
            return
        try:
            self._safeguards.for_clauses(self.parallel, self.analysis, self._is_automatic)
        except OrderShows as refusal:
            self._unordered_extreme = refusal

    def _zero_trip_test(self) -> str:
        """The Fortran test for an empty loop, after which `lastprivate` would leave the counter undefined."""
        header = self.loop.statement
        assert isinstance(header, s.Do)
        low, high = (header.lower, header.upper) if self.analysis.sweep.step > 0 else (header.upper, header.lower)
        try:
            return f"{printed(with_brackets(high))} < {printed(with_brackets(low))}"
        except Unwritable:
            raise Refusal(f"'{header.variable}' may be needed after the loop", header.line) from None

    def _check_serial_copy(self) -> None:
        try:
            Copier(self.hinted.source, self.loop.routine, CONDITIONAL).copy([self.loop])
        except Unwritable:
            if self.parallel.serial_if or self._costs.is_over_data(self.loop):
                raise Refusal("it needs a serial copy for some sizes, and its lines cannot be copied") from None
            self.parallel.is_versioned = False

    def learn(self, findings: list[Finding]) -> bool:
        # `simd` may leave its counter unset, which need not cost the loop its threads.
        objections = self._objections(findings)
        blamed = {loop for loop in self.parallel.simd_loops if loop is not self.loop and loop.variable in objections}
        if not blamed:
            return super().learn(findings)
        self._not_vectorised |= blamed
        self._propose()
        return True

    @property
    def _may_overflow(self) -> bool:
        return self._is_automatic and self.stack > THREAD_STACK

    @property
    def is_speculative(self) -> bool:
        return super().is_speculative or bool(self._unordered_extreme) or self._may_overflow

    def conclude(self) -> None:
        super().conclude()
        if self._unordered_extreme:
            reductions = self.parallel.reductions.items()
            extremes = [f"the {operator} into {name}" for name, operator in reductions if operator in ("max", "min")]
            self._assume("extremes", extremes, self._unordered_extreme)
        if self._may_overflow:
            size = f"{math.ceil(self.stack / THREAD_STACK) + 1}M"
            self._assume("parallel", [size], Refusal("its scratch arrays may not fit on a thread's stack"))
