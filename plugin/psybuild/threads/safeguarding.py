"""Chooses the safeguards that a proven loop needs, and refuses the loop if one cannot be written."""

from contextlib import AbstractContextManager, nullcontext, suppress

from psybuild.fortran import statements as s
from psybuild.fortran.layout import CONDITIONAL
from psybuild.fortran.printer import Unwritable
from psybuild.policy.hinted import HintedSource
from psybuild.program.dataflow.accesses import calls_of
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.libraries import routine_named
from psybuild.program.linked.calls import Calls
from psybuild.program.scopes.constants import type_of_symbol
from psybuild.program.scopes.names import scoped
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.parallel_region import ParallelLoop
from psybuild.threads.safeguards.code import Safeguard
from psybuild.threads.safeguards.extremes import SerialRerun
from psybuild.threads.safeguards.failures import DeferredStop
from psybuild.threads.safeguards.modes import SharedModes
from psybuild.threads.safeguards.overlap import exposure_of, overlap_test
from psybuild.threads.safeguards.stops import Stops, check_later_iterations, refusal_for, stops_in
from psybuild.transform.copies import Copier
from psybuild.transform.programs import Purity
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


class OrderShows(Refusal):
    """The loop is right but for a `max` or `min`, which the `reductions` hint allows in any order."""


class Safeguards:
    """The safeguards of a file's loops. Only those under `proven` get any."""

    def __init__(self, hinted: HintedSource, calls: Calls) -> None:
        self._hinted = hinted
        self._source = hinted.source
        self._calls = calls

    def for_callers(self, parallel: ParallelLoop, is_automatic: bool) -> None:
        """Allows for what callers may have done before the loop: overlapped its arguments, or changed the modes."""
        loop = parallel.loop
        source = self._source
        if not self._hinted.around(loop, "proven"):
            return
        aliases = self._calls.aliases(loop.routine.scope.key)
        parallel.exposure = exposure_of(loop, aliases, self._hinted.names(loop, "assume_independent"))
        if test := overlap_test(loop, [parallel.exposure], source.compilation.extensions):
            self._check(test, parallel, Refusal("its arguments may overlap, and no test of that can be written here"))
        if is_automatic and (callee := self._recursive_callee(loop)):
            raise Refusal(f"'{callee}' calls itself, and may need more stack than a thread has", loop.first)
        parallel.shares_modes = self._calls.modes_may_change()
        if parallel.shares_modes:
            reason = "code that cannot be seen may set a floating-point mode, and passing that on to threads"
            needs = "Fortran 2003" if source.place_to_declare(loop.routine) else "a line among the declarations"
            self._check(SharedModes(loop), parallel, Refusal(f"{reason} needs {needs}"))

    def _recursive_callee(self, loop: Loop) -> str:
        for statement, scope in scoped((loop.statement,), loop.scope):
            for call in calls_of(statement, scope):
                for specific in call.callee.specifics:
                    if name := self._calls.below(specific.key).recursive:
                        return name
        return ""

    def for_clauses(self, parallel: ParallelLoop, analysis: LoopAnalysis, is_automatic: bool) -> None:
        """Adds the safeguards that depend on the loop's clauses. A loop that is named by a rule may go without."""
        parallel.safeguards = []
        if not self._hinted.around(parallel.loop, "proven"):
            return
        self._check_copies(parallel, analysis)
        # A library may not be called from a thread even on the way to a stop, so that safeguard is never optional.
        calls_a_library = any(map(routine_named, analysis.side_effects.failing_calls))
        with _optional_unless(is_automatic or calls_a_library):
            self._for_stops(parallel, analysis)
        with _optional_unless(is_automatic):
            self._for_extremes(parallel, analysis)

    def evidently_aliased(self, analysis: LoopAnalysis) -> set[str]:
        """The loop's names for the variables that some call evidently gives the storage of another that it uses."""
        used = set[str]()
        for variable in (*analysis.body.written, *analysis.body.exposed):
            used |= {variable.name, variable.identity}
        aliased = set[str]()
        for overlap in self._calls.overlaps(analysis.loop.routine.scope.key):
            if overlap.first in used and overlap.second in used:
                aliased |= {overlap.first, overlap.second}
        return {name for variable, name in analysis.names.items() if aliased & {variable.name, variable.identity}}

    def _check_copies(self, parallel: ParallelLoop, analysis: LoopAnalysis) -> None:
        if names := sorted(parallel.unshared & self.evidently_aliased(analysis)):
            reason = f"a caller gives '{names[0]}' another argument's storage, which a private copy would not share"
            raise Refusal(reason, parallel.loop.first, "pointer-alias")

    def stops(self, loop: Loop) -> Stops:
        body = s.nested(loop.statement) or (loop.statement,)
        if not (self._hinted.around(loop, "proven") and effects_of(body, loop.scope).stops):
            return Stops()
        program = self._source.program(Purity(self._hinted.names(loop, "assume_pure")))
        return stops_in(body, loop.scope_in(program), self._calls, Stops())

    def _for_stops(self, parallel: ParallelLoop, analysis: LoopAnalysis) -> None:
        stops = self.stops(parallel.loop)
        if not stops.shows_order:
            return
        deferral = DeferredStop(analysis, stops, parallel.unshared)
        if parallel.depth > 1:
            raise refusal_for(stops)
        self._check(deferral, parallel, refusal_for(stops))
        check_later_iterations(analysis, stops, parallel.unshared, self._calls)
        parallel.safeguards.append(deferral)

    def _for_extremes(self, parallel: ParallelLoop, analysis: LoopAnalysis) -> None:
        extremes = {}
        for name, operator in parallel.reductions.items():
            variable = analysis.variables[name]
            if operator in ("max", "min") and type_of_symbol(variable.symbol, variable.scope)[0] == "real":
                extremes[name] = operator
        if not extremes:
            return
        overlaps = self._calls.overlaps(parallel.loop.routine.scope.key)
        rerun = SerialRerun(analysis, parallel.reductions, extremes, overlaps, parallel.unshared)
        name, operator = next(iter(extremes.items()))
        reason = f"threads could change what the '{operator}' into '{name}' makes of a NaN or a negative zero"
        try:
            self._check(rerun, parallel, OrderShows(reason, analysis.line_of(analysis.variables[name])))
        except OrderShows:
            if "reductions" not in self._hinted.of(parallel.loop):
                raise
        else:
            parallel.safeguards.append(rerun)

    def _check(self, safeguard: Safeguard, parallel: ParallelLoop, refusal: Refusal) -> None:
        copier = Copier(self._source, parallel.loop.routine, CONDITIONAL)
        try:
            if safeguard.code(self._source, copier).serial_if:
                copier.copy([parallel.loop])
        except (Unwritable, Refusal):
            raise refusal from None


def _optional_unless(is_needed: bool) -> AbstractContextManager[None]:
    """Lets a loop go without a safeguard that is refused."""
    return nullcontext() if is_needed else suppress(Refusal)
