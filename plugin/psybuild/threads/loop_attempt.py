"""The attempt on a `do` loop: the clauses proposed, and what to try next if the verifier objects."""

import math
from dataclasses import replace

from psybuild.costs import MAX_COLLAPSE, PRIVATE_COPY_WORK_PER_BYTE, SHORT_TRIPS
from psybuild.fortran import statements as s
from psybuild.fortran.printer import Unwritable, printed, with_brackets
from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.hints.vocabulary import MAX_NEST
from psybuild.policy.hinted import HintedSource, spellings
from psybuild.program.stack_use import THREAD_STACK, element_bytes
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Finding
from psybuild.threads.analysis import compiler_faults, cost, prechecks, rounding, sharing, vectors
from psybuild.threads.analysis.advice import refusal_for
from psybuild.threads.analysis.cost import Costs
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of
from psybuild.threads.analysis.obstacles import collapsible_inner
from psybuild.threads.analysis.offers import hint_for
from psybuild.threads.analysis.sharing import FIRST_AND_LASTPRIVATE, FIRSTPRIVATE, LASTPRIVATE, PRIVATE, SHARED
from psybuild.threads.analysis.stack import stack_need
from psybuild.threads.attempts import Attempt
from psybuild.threads.parallel_region import ParallelLoop
from psybuild.threads.safeguarding import OrderShows, Safeguards
from psybuild.transform.copies import Copier
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


class LoopAttempt(Attempt):
    """An attempt on a `do` loop. It searches for each variable's data-sharing clause and the depth to collapse."""

    loop_type, keeps_shapes = ParallelLoop, False

    def __init__(
        self, loop: Loop, given: Given, hinted: HintedSource, costs: Costs, safeguards: Safeguards | None = None
    ) -> None:
        """Only a loop for threads has `safeguards`."""
        super().__init__(self.loop_type(loop, given, given.value), hinted)
        self._safeguards = safeguards
        self._unordered: Refusal | None = None  # of a `max` or `min` that needs the `reductions` hint
        self._costs, self._is_weighed = costs, given.blanket and not given.required
        self.analysis, self._unvectorised = self._analyse(), set[Loop]()
        self._variables = {name: variable for variable, name in self.analysis.names.items()}
        if self._is_weighed:
            costs.guard(self.analysis)
            costs.check_callees(self.analysis)
        if safeguards:
            compiler_faults.check_body(loop, hinted.source.compilation)
        self._bounds = sharing.check_variables(self.analysis)
        for name in (each for each in self._bounds if not matches(self.names("assume_independent"), [each])):
            if hinted.around(loop, "proven") or not any(self.promised):
                reason = f"its bounds use '{name}', which a call in it may change"
                self._want("assume_independent", [name], Refusal(reason, self.analysis.callees[0][1]))
        self._start(self._nest())
        if safeguards:
            safeguards.for_callers(self.parallel, self._is_weighed)

    def _analyse(self) -> LoopAnalysis:
        source = self.hinted.source
        if "assume_safe_codeblocks" not in self.hints:
            prechecks.check_no_ordered_effects(self.loop)
        analysis = analysis_of(self.loop, source.program(*self.promised))
        if ordered := analysis.side_effects.ordered:
            own = ordered[0].removeprefix(f"'{self.loop.routine.unit.name}' ")
            if not ("assume_safe_codeblocks" in self.hints and own.startswith("does")):
                raise Refusal(f"{'it ' * (own != ordered[0])}{own}, which must keep its order", ordered[1])
        for callee, line in analysis.callees:
            known = (each for each in callee.specifics if not each.unit.interface_only)
            if not matches(self.promised[0], [callee.name]) and any(x.program.summary(x).directives for x in known):
                raise Refusal(f"'{callee.name}' has directives, locks or messages of its own", line)
        unseen = {each: line for each, line in analysis.side_effects.unseen.items() if not each.pure}
        if unseen and all(each.name.isidentifier() for each in unseen):
            first, line = next(iter(unseen.items()))
            what = "may be a function, as its declaration" if first.maybe_data else "is called, and what it does"
            names = sorted({each.name for each in unseen})
            self._want("assume_pure", names, Refusal(f"'{first.name}' {what} cannot be seen", line, "unseen-callee"))
            source.hope(names)
            self.promised = self.promised[0], True
            return analysis_of(self.loop, source.program(*self.promised))
        return analysis

    def _want(self, kind: str, names: list[str], obstacle: Refusal) -> None:
        self.wants[kind] = sorted({*self.wants.get(kind, ()), *names})
        self.obstacle = self.obstacle or obstacle

    def _nest(self) -> list[LoopAnalysis]:
        """The loops to collapse."""
        nest, asked = [self.analysis], self.hints.get("collapse")
        if not asked and (self._costs.trips(nest) or 0) >= SHORT_TRIPS:
            return nest
        if self._is_weighed and self._safeguards and self._safeguards.stops(self.parallel).shows_order:
            self.shallower = Refusal("its first failure must be the one that is reported")
            return nest
        changing = self._changing(self.analysis)
        try:
            while len(nest) < ((asked.value or MAX_NEST) if asked else MAX_COLLAPSE if self._is_weighed else 1):
                inner = collapsible_inner(nest[-1].loop, changing | {self.loop.variable}, self.keeps_shapes)
                nest.append(analysis_of(inner, self.analysis.scope.program))
        except Refusal as refusal:
            self.shallower = refusal
        return nest if asked else nest[: self._costs.wanted_depth(nest)]

    def _changing(self, analysis: LoopAnalysis) -> set[str]:
        return {name for variable, name in analysis.names.items() if variable in analysis.body.written}

    def _start(self, nest: list[LoopAnalysis]) -> None:
        if self._is_weighed:
            self._costs.check_trips(nest)
        counters = [each.loop.variable for each in nest]
        hints = [self.hinted.names(self.loop, kind) for kind in ("private", "assume_independent")]
        self._analyses, self._candidates = nest, sharing.ways_for(self.analysis, counters, *hints)
        self._candidates |= {name: [SHARED] for name in self._bounds}
        vouched = [each.partition("%")[0] for names in hints for each in names]
        prechecks.check_recurrences(
            self.analysis, {x: ways for x, ways in self._candidates.items() if not matches(vouched, [x])}
        )
        self._tried: dict[str, list[tuple[str, list[Finding]]]] = {name: [] for name in self._candidates}
        self.parallel.depth, self.parallel.schedule = len(nest), self._schedule()
        self._propose()

    def _schedule(self) -> str:
        given = self.parallel.given
        if given.kind == "parallel" and "schedule" in self.hints:
            return str(self.hints["schedule"].value)
        if given.value != "static":
            return self.parallel.schedule
        is_careful = self._safeguards and self.hinted.around(self.loop, "proven")
        if is_careful and (
            chunks := rounding.chunks_for(self._analyses[-1], self._costs, self.hinted.source.compilation)
        ):
            return chunks
        return cost.schedule(self.analysis) if given.blanket else "static"

    def _propose(self) -> None:
        threaded = self.parallel
        threaded.sharing = {name: ways[0] for name, ways in self._candidates.items()}
        if any(way == LASTPRIVATE for way in threaded.sharing.values()) and threaded.depth > 1:
            return self._collapse_less(Refusal("a counter's last value may be needed after the loop"))
        copies = {name: self._variables[name] for name, way in threaded.sharing.items() if way != SHARED}
        sizes = {
            name: sharing.stack_bytes(each)
            for name, each in copies.items()
            if each.symbol.shape or each.symbol.type == "type"
        }
        below, too_large = stack_need(self.analysis, self.hinted.source)
        self.stack = below + sum(size or 0 for size in sizes.values())
        copied = sum(sizes.get(name) or 0 for name, way in threaded.sharing.items() if way != PRIVATE)
        tests = (
            [self._empty_test()] if LASTPRIVATE in threaded.sharing.values() and not self.analysis.sweep.runs else []
        )
        if self._is_weighed:
            tests += [too_large] if too_large else []
            threaded.guard = self._costs.guard(self.analysis, copied * PRIVATE_COPY_WORK_PER_BYTE)
            unknown = [name for name, size in sizes.items() if size is None]
            each_may_have = THREAD_STACK // max(len(unknown), 1)
            for name in unknown:
                if not means_intrinsic("size", self.analysis.scope):
                    raise Refusal(f"the private copies of '{name}' may not fit on a thread's stack")
                tests.append(
                    f"size({name}) > {each_may_have // element_bytes(copies[name].symbol, copies[name].scope)}"
                )
            threaded.bypasses = bool(
                threaded.guard and threaded.guard.may_well_fail and self._costs.is_repeated(self.loop)
            )
            self._vectorise()
            threaded.copied = self._steady_factors()
        if "threshold" in self.hints:
            threaded.guard = self._costs.threshold(self.analysis, self.hints["threshold"].value)
            threaded.bypasses = self._costs.is_repeated(self.loop)
        threaded.serial_if = tuple(tests)
        self._safeguard()
        return self._check_copy() if tests or threaded.bypasses else None

    def _steady_factors(self) -> list[str]:
        names = rounding.steady_factors(self.analysis) if self._safeguards else []
        aliased = self._safeguards.evidently_aliased(self.analysis) if self._safeguards else set()
        return [
            name
            for name in names
            if name not in aliased and not sharing.why_not_private(self._variables[name], self.analysis)
        ]

    def _safeguard(self) -> None:
        self._unordered = None
        try:
            if self._safeguards:
                self._safeguards.for_clauses(self.parallel, self.analysis, self._is_weighed)
        except OrderShows as refusal:
            self._unordered = refusal

    def _vectorise(self) -> None:
        """Picks the loops that also get `simd`.

        It leaves out a collapsed nest's inner loops, and a loop whose scalars have clauses that `simd` lacks.
        """
        threaded, left_out = self.parallel, self._unvectorised | {each.loop for each in self._analyses[1:]}
        private, compilation = threaded.with_clause(PRIVATE), self.hinted.source.compilation
        found = {
            each: vectors.scalars_if_vector(each, compilation) for each in self.loop.walk() if each not in left_out
        }
        threaded.vectors = {x: names for x, names in found.items() if names is not None and {*names} <= {*private}}
        if any(way not in (PRIVATE, SHARED) for way in threaded.sharing.values()):
            threaded.vectors.pop(self.loop, None)

    def _empty_test(self) -> str:
        """The Fortran test for a zero-trip loop, after which `lastprivate` would leave the counter undefined."""
        x = self.loop.statement
        assert isinstance(x, s.Do)
        low, high = (x.lower, x.upper) if self.analysis.sweep.step > 0 else (x.upper, x.lower)
        try:
            return f"{printed(with_brackets(high))} < {printed(with_brackets(low))}"
        except Unwritable:
            raise Refusal(f"'{x.variable}' may be needed after the loop", x.line) from None

    def _check_copy(self) -> None:
        try:
            Copier(self.hinted.source, self.loop.routine).copy([self.loop])
        except Unwritable:
            if self.parallel.serial_if or self._costs.is_over_data(self.loop):
                raise Refusal("it needs a serial copy for some sizes, and its lines cannot be copied") from None
            self.parallel.bypasses = False

    @property
    def is_speculative(self) -> bool:
        """Whether it is tried only to find out if a hint would help."""
        return bool(
            self.obstacle or self._unordered or self._inexact() or (self.stack > THREAD_STACK and self._is_weighed)
        )

    def _inexact(self) -> dict[str, str]:
        reductions = {} if "reductions" in self.hints else self.parallel.reductions
        return {name: way for name, way in reductions.items() if sharing.is_inexact(way, self._variables[name])}

    def _collapse_less(self, why: Refusal) -> None:
        self.shallower = Refusal(
            f"in the loop over {self._analyses[-1].loop.variable}: {why.reason}", why.line, why.check
        )
        self._start(self._analyses[:-1])

    def is_excused(self, finding: Finding) -> bool:
        """Without `proven`, also excuses doubts about a scalar that is only passed to a procedure promised pure."""
        variable = self._variables.get(finding.variable)
        handed = (
            variable and variable.scalar and self.analysis.accesses.writers.get(variable) == "" and self.promised[0]
        )
        kept = (
            handed
            and self.parallel.sharing.get(finding.variable) == FIRST_AND_LASTPRIVATE
            and finding.verdict == NOT_PROVEN
        )
        kept = kept or (finding.variable in self._bounds and self.promised[0])
        return bool(kept and not self.hinted.around(self.loop, "proven")) or super().is_excused(finding)

    def learn(self, findings: list[Finding]) -> bool:
        by_name: dict[str, list[Finding]] = {}
        for finding in (each for each in findings if not self.is_excused(each)):
            by_name.setdefault(finding.variable.partition("%")[0], []).append(finding)
        if blamed := {each for each in self.parallel.vectors if each is not self.loop and each.variable in by_name}:
            self._unvectorised |= blamed  # `simd` may leave its counter unset, which need not cost the loop its threads
            self._propose()
            return True
        spent = [name for name, found in by_name.items() if not self._step(name, found)]
        if spent and self.parallel.depth > 1:
            self._collapse_less(refusal_for(by_name[spent[0]][0]))
            return True
        tried = {name: self._tried.get(name) or [(SHARED, by_name[name])] for name in spent}
        lifts = {
            name: hint_for(self._variables.get(name), name in self._candidates, tried[name], self.analysis)
            for name in spent
        }
        if hard := [name for name in spent if not lifts[name]]:
            raise self._explained(hard[0], tried[hard[0]])
        for name, kind in lifts.items():
            self._want(kind, [name], self._explained(name, tried[name]))
            self._candidates |= {name: [PRIVATE if kind == "private" else SHARED]} if name in self._candidates else {}
        if by_name:
            self._propose()
        if len(spent) < len(by_name):
            return True
        self.conclude()
        return False

    def _step(self, name: str, findings: list[Finding]) -> bool:
        """Moves a variable on to the next clause that may answer these findings. Returns False if none is left."""
        if name not in self._candidates:
            return False
        (way, *rest), checks = self._candidates[name], {each.check for each in findings}
        self._tried[name].append((way, findings))
        if ("carried-private" in checks and way != FIRSTPRIVATE) or (way == SHARED and checks == {"pointer-alias"}):
            rest = []
        elif "lost-value" in checks:
            rest = [each for each in rest if each != FIRSTPRIVATE]
        elif way in (PRIVATE, FIRSTPRIVATE):
            rest = [each for each in rest if each != FIRST_AND_LASTPRIVATE or way == PRIVATE]
        self._candidates[name] = rest or [way]
        return bool(rest)

    def _explained(self, name: str, tried: list[tuple[str, list[Finding]]]) -> Refusal:
        findings = [
            each for way, found in tried for each in found if way == tried[0][0] or each.check == "carried-private"
        ]
        refusal = refusal_for(next((each for each in findings if each.verdict == VIOLATION), findings[0]))
        if name in self._candidates and refusal.check == "shared-variable":
            why = sharing.why_not_private(self._variables[name], self.analysis)
            refusal.reason = (
                f"every iteration writes '{name}', which cannot be private: {why}" if why else refusal.reason
            )
        return refusal

    def conclude(self) -> None:
        for name, operator in self._inexact().items():
            reason = f"threads would change the order of the {'sum' if operator == '+' else 'product'} into '{name}'"
            self._want("reductions", [], Refusal(reason, sharing.line_of(self._variables[name], self.analysis)))
        if self._unordered:
            extremes = [
                f"the {way} into {name}" for name, way in self.parallel.reductions.items() if way in ("max", "min")
            ]
            self._want("extremes", extremes, self._unordered)
        if self.stack > THREAD_STACK and self._is_weighed:
            size = f"{math.ceil(self.stack / THREAD_STACK) + 1}M"
            self._want("parallel", [size], Refusal("its scratch arrays may not fit on a thread's stack"))

    def promises(self) -> list[Given]:
        analysis, found = self.analysis, []
        plain = analysis_of(self.loop, self.hinted.source.program()) if self.promised[0] else analysis
        written = {name for variable, name in analysis.names.items() if variable in analysis.body.written}
        subjects = {
            "assume_independent": [spellings(ref) for ref, _, _ in analysis.references if ref.name in written],
            "assume_pure": [[x.name] for x, _ in plain.callees] + [[x.name] for x in plain.side_effects.unseen],
        }
        for kind, references in subjects.items():
            patterns = self.hinted.names(self.loop, kind)
            names = sorted(
                {next(x for x in each if matches(patterns, [x])) for each in references if matches(patterns, each)}
            )
            found += [replace(self.hints[kind], value=tuple(names))] if names else []
        opaque = any(isinstance(x, s.Action) or getattr(x, "pointer", False) for x, _ in analysis.statements)
        return found + (
            [self.hints["assume_safe_codeblocks"]] if opaque and "assume_safe_codeblocks" in self.hints else []
        )
