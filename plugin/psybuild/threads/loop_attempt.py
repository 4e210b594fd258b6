"""The attempt on a `do` loop: the clauses proposed, and what to try next if the verifier objects.

Threads, vector lanes and devices each have a subclass, which turns the candidate clauses into its own directive.
"""

from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.hints.vocabulary import MAX_NEST
from psybuild.policy.hinted import HintedSource
from psybuild.policy.names import base_name, base_names
from psybuild.records.finding import NOT_PROVEN, Finding
from psybuild.threads.analysis import prechecks, retries, sharing
from psybuild.threads.analysis.advice import refusal_for
from psybuild.threads.analysis.cost import Costs
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of
from psybuild.threads.analysis.obstacles import collapsible_inner
from psybuild.threads.analysis.offers import hint_for
from psybuild.threads.analysis.promises import promises_used
from psybuild.threads.analysis.retries import Trial
from psybuild.threads.analysis.sharing import FIRST_AND_LASTPRIVATE, PRIVATE, SHARED
from psybuild.threads.attempts import Attempt
from psybuild.threads.parallel_region import ParallelLoop
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


class LoopAttempt(Attempt):
    """An attempt on a `do` loop. It searches for each variable's data-sharing clause and the depth to collapse."""

    loop_type = ParallelLoop
    keeps_shapes = False

    def __init__(self, loop: Loop, given: Given, hinted: HintedSource, costs: Costs) -> None:
        super().__init__(self.loop_type(loop, given, given.value), hinted)
        self._costs = costs
        self.analysis = self._analyse()
        self._variables = self.analysis.variables
        self._check_loop()
        self._bounds_at_risk = sharing.check_variables(self.analysis)
        self._assume_bounds_hold()
        self._start(self._nest())

    def _check_loop(self) -> None:
        """Raises Refusal if the loop is not fit for this kind of directive, whatever its clauses."""

    def _propose(self) -> None:
        """Fills in `parallel` from the first of each variable's `_candidates`."""
        raise NotImplementedError

    def _first_candidates(self) -> dict[str, str]:
        return {name: clauses[0] for name, clauses in self._candidates.items()}

    def _assume(self, kind: str, names: list[str], obstacle: Refusal) -> None:
        """Goes on as if the loop had this hint, so that the refusal can suggest it."""
        self.missing_hints[kind] = sorted({*self.missing_hints.get(kind, ()), *names})
        self.obstacle = self.obstacle or obstacle

    def _analyse(self) -> LoopAnalysis:
        source = self.hinted.source
        has_safe_codeblocks = "assume_safe_codeblocks" in self.hints
        if not has_safe_codeblocks:
            prechecks.check_no_ordered_effects(self.loop)
        analysis = analysis_of(self.loop, source.program(self.purity))
        prechecks.check_side_effects(analysis, has_safe_codeblocks, self.purity.promised)
        unseen = {callee: line for callee, line in analysis.side_effects.unseen.items() if not callee.pure}
        if not unseen or not all(callee.name.isidentifier() for callee in unseen):
            return analysis
        first, line = next(iter(unseen.items()))
        what = "may be a function, as its declaration" if first.maybe_data else "is called, and what it does"
        names = sorted({callee.name for callee in unseen})
        self._assume("assume_pure", names, Refusal(f"'{first.name}' {what} cannot be seen", line, "unseen-callee"))
        source.programs.speculate_pure(names)
        self.purity = self.purity._replace(is_speculative=True)
        return analysis_of(self.loop, source.program(self.purity))

    def _assume_bounds_hold(self) -> None:
        for name in self._bounds_at_risk:
            if matches(self.names("assume_independent"), [name]):
                continue
            if self.needs_proof or not self.purity.assumes_any:
                _, line = self.analysis.callees[0]
                reason = f"its bounds use '{name}', which a call in it may change"
                self._assume("assume_independent", [name], Refusal(reason, line))

    def _nest(self) -> list[LoopAnalysis]:
        """The loops to collapse."""
        asked = self.hints.get("collapse")
        return self._nest_to_depth(asked.value or MAX_NEST) if asked else [self.analysis]

    def _nest_to_depth(self, depth: int) -> list[LoopAnalysis]:
        """As many loops as can be collapsed, up to `depth`."""
        nest = [self.analysis]
        changing = self._changing(self.analysis) | {self.loop.variable}
        try:
            while len(nest) < depth:
                inner = collapsible_inner(nest[-1].loop, changing, self.keeps_shapes)
                nest.append(analysis_of(inner, self.analysis.scope.program))
        except Refusal as refusal:
            self.shallower = refusal
        return nest

    def _changing(self, analysis: LoopAnalysis) -> set[str]:
        return analysis.written_names

    def _start(self, nest: list[LoopAnalysis]) -> None:
        """Begins the search for clauses, with these loops collapsed."""
        counters = [level.loop.variable for level in nest]
        private = self.hinted.names(self.loop, "private")
        independent = self.hinted.names(self.loop, "assume_independent")
        self._analyses = nest
        self._candidates = sharing.candidate_clauses(self.analysis, counters, private, independent)
        self._candidates |= {name: [SHARED] for name in self._bounds_at_risk}
        self._trials: dict[str, list[Trial]] = {name: [] for name in self._candidates}
        vouched = base_names((*private, *independent))
        to_prove = {name: clauses for name, clauses in self._candidates.items() if not matches(vouched, [name])}
        prechecks.check_recurrences(self.analysis, to_prove)
        self.parallel.depth = len(nest)
        self._propose()

    def _collapse_less(self, why: Refusal) -> None:
        *outer, innermost = self._analyses
        self.shallower = Refusal(f"in the loop over {innermost.loop.variable}: {why.reason}", why.line, why.check)
        self._start(outer)

    def is_excused(self, finding: Finding) -> bool:
        if self.purity.promised and not self.needs_proof and self._is_about_an_argument(finding):
            return True
        return super().is_excused(finding)

    def _is_about_an_argument(self, finding: Finding) -> bool:
        """Whether the finding is about a scalar that only a procedure promised pure could change."""
        if finding.variable in self._bounds_at_risk:
            return True
        variable = self._variables.get(finding.variable)
        if not (variable and variable.scalar and self.analysis.is_only_passed(variable)):
            return False
        return self.parallel.sharing.get(finding.variable) == FIRST_AND_LASTPRIVATE and finding.verdict == NOT_PROVEN

    def _objections(self, findings: list[Finding]) -> dict[str, list[Finding]]:
        """The findings that are not excused, by variable."""
        by_name: dict[str, list[Finding]] = {}
        for finding in findings:
            if not self.is_excused(finding):
                by_name.setdefault(base_name(finding.variable), []).append(finding)
        return by_name

    def learn(self, findings: list[Finding]) -> bool:
        objections = self._objections(findings)
        exhausted = {}
        for name, found in objections.items():
            if not self._try_next_clause(name, found):
                exhausted[name] = found
        if exhausted and self.parallel.depth > 1:
            first = next(iter(exhausted.values()))[0]
            self._collapse_less(refusal_for(first))
            return True
        self._assume_hints_for(exhausted)
        if objections:
            self._propose()
        if len(exhausted) < len(objections):
            return True
        self.conclude()
        return False

    def _try_next_clause(self, name: str, findings: list[Finding]) -> bool:
        """Moves a variable on to the next clause that may answer these findings. Returns False if none is left."""
        if name not in self._candidates:
            return False
        current, *untried = self._candidates[name]
        trial = Trial(current, findings)
        self._trials[name].append(trial)
        remaining = retries.worth_trying(untried, trial)
        self._candidates[name] = remaining or [current]
        return bool(remaining)

    def _assume_hints_for(self, exhausted: dict[str, list[Finding]]) -> None:
        """Assumes a hint for each variable that has run out of clauses. Raises Refusal if no hint would help one."""
        for name, findings in exhausted.items():
            trials = self._trials.get(name) or [Trial(SHARED, findings)]
            has_clause = name in self._candidates
            refusal = retries.refusal_after(trials, name if has_clause else "", self.analysis)
            kind = hint_for(self._variables.get(name), has_clause, trials, self.analysis)
            if not kind:
                raise refusal
            self._assume(kind, [name], refusal)
            if has_clause:
                self._candidates[name] = [PRIVATE if kind == "private" else SHARED]

    @property
    def is_speculative(self) -> bool:
        return bool(self.obstacle or self._inexact_reductions())

    def _inexact_reductions(self) -> dict[str, str]:
        """Those that no hint allows, with their operators."""
        if "reductions" in self.hints:
            return {}
        reductions = self.parallel.reductions.items()
        return {name: operator for name, operator in reductions if sharing.is_inexact(operator, self._variables[name])}

    def conclude(self) -> None:
        for name, operator in self._inexact_reductions().items():
            result = "sum" if operator == "+" else "product"
            reason = f"threads would change the order of the {result} into '{name}'"
            self._assume("reductions", [], Refusal(reason, self.analysis.line_of(self._variables[name])))

    def promises(self) -> list[Given]:
        return promises_used(self.analysis, self.hinted)
