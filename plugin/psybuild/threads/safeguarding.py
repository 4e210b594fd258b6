"""Chooses the safeguards that a proven loop needs, and refuses the loop if one cannot be written."""

from psybuild.fortran import statements as s
from psybuild.fortran.printer import Unwritable
from psybuild.policy.hinted import HintedSource
from psybuild.program.accesses import calls_of
from psybuild.program.calls import Calls
from psybuild.program.constants import type_of_symbol
from psybuild.program.effects import effects_of
from psybuild.program.libraries import routine_named
from psybuild.program.names import scoped
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.analysis.sharing import SHARED, line_of
from psybuild.threads.parallel_region import ParallelLoop
from psybuild.threads.safeguards.extremes import Rerun
from psybuild.threads.safeguards.failures import Deferral
from psybuild.threads.safeguards.lines import Safeguard
from psybuild.threads.safeguards.modes import SharedModes
from psybuild.threads.safeguards.overlap import exposure_of, overlap_test
from psybuild.threads.safeguards.stops import Stops, check_later_iterations, refusal_for, stops_in
from psybuild.transform.copies import Copier
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


class OrderShows(Refusal):
    """The loop is right but for a `max` or `min`, which the `reductions` hint allows in any order."""


class Safeguards:
    """The safeguards of a file's loops. Only those under `proven` get any."""

    def __init__(self, hinted: HintedSource, calls: Calls) -> None:
        self._hinted, self._source, self._calls = hinted, hinted.source, calls

    def for_callers(self, threaded: ParallelLoop, is_weighed: bool) -> None:
        """Allows for what callers may have done before the loop: overlapped its arguments, or changed the modes."""
        loop, source = threaded.loop, self._source
        if not self._hinted.around(loop, "proven"):
            return
        aliases = self._calls.aliases(loop.routine.scope.key)
        threaded.exposure = exposure_of(loop, aliases, self._hinted.names(loop, "assume_independent"))
        if test := overlap_test(loop, [threaded.exposure], source.compilation.extensions):
            self._check(test, threaded, Refusal("its arguments may overlap, and no test of that can be written here"))
        if is_weighed and (callee := self._recursive_callee(loop)):
            raise Refusal(f"'{callee}' calls itself, and may need more stack than a thread has", loop.first)
        threaded.shares_modes = self._calls.modes_may_change()
        if threaded.shares_modes:
            reason = "code that cannot be seen may set a floating-point mode, and passing that on to threads"
            needs = "Fortran 2003" if source.place_to_declare(loop.routine) else "a line among the declarations"
            self._check(SharedModes(loop), threaded, Refusal(f"{reason} needs {needs}"))

    def _recursive_callee(self, loop: Loop) -> str:
        for x, scope in scoped((loop.statement,), loop.scope):
            for call in calls_of(x, scope):
                for specific in call.callee.specifics:
                    if name := self._calls.below(specific.key).recursive:
                        return name
        return ""

    def for_clauses(self, threaded: ParallelLoop, analysis: LoopAnalysis, is_weighed: bool) -> None:
        """Adds the safeguards that depend on the loop's clauses. A loop that is named by a rule may go without."""
        threaded.safeguards = []
        if not self._hinted.around(threaded.loop, "proven"):
            return
        self._check_copies(threaded, analysis)
        # A library may not be called from a thread even on the way to a stop, so that safeguard is never optional.
        calls_a_library = any(map(routine_named, analysis.side_effects.failing_calls))
        for add, is_needed in ((self._for_stops, is_weighed or calls_a_library), (self._for_extremes, is_weighed)):
            try:
                add(threaded, analysis)
            except Refusal:
                if is_needed:
                    raise

    def evidently_aliased(self, analysis: LoopAnalysis) -> set[str]:
        """The loop's names for the variables that some call evidently gives the storage of another that it uses."""
        used = {key for each in (*analysis.body.written, *analysis.body.exposed) for key in (each.name, each.identity)}
        overlaps = self._calls.overlaps(analysis.loop.routine.scope.key)
        aliased = {key for each in overlaps if used.issuperset(each[:2]) for key in each[:2]}
        return {name for each, name in analysis.names.items() if not aliased.isdisjoint((each.name, each.identity))}

    def _check_copies(self, threaded: ParallelLoop, analysis: LoopAnalysis) -> None:
        if names := sorted(_private(threaded) & self.evidently_aliased(analysis)):
            reason = f"a caller gives '{names[0]}' another argument's storage, which a private copy would not share"
            raise Refusal(reason, threaded.loop.first, "pointer-alias")

    def stops(self, threaded: ParallelLoop) -> Stops:
        loop = threaded.loop
        body = s.nested(loop.statement) or (loop.statement,)
        if not (self._hinted.around(loop, "proven") and effects_of(body, loop.scope).stops):
            return Stops()
        program = self._source.program(self._hinted.names(loop, "assume_pure"))
        return stops_in(body, loop.scope_in(program), self._calls, Stops())

    def _for_stops(self, threaded: ParallelLoop, analysis: LoopAnalysis) -> None:
        stops = self.stops(threaded)
        if not stops.shows_order:
            return
        deferral = Deferral(analysis, stops, _private(threaded))
        if threaded.depth > 1:
            raise refusal_for(stops)
        self._check(deferral, threaded, refusal_for(stops))
        check_later_iterations(analysis, stops, _private(threaded), self._calls)
        threaded.safeguards.append(deferral)

    def _for_extremes(self, threaded: ParallelLoop, analysis: LoopAnalysis) -> None:
        variables = {name: variable for variable, name in analysis.names.items()}
        extremes = {
            name: operator
            for name, operator in threaded.reductions.items()
            if operator in ("max", "min") and type_of_symbol(variables[name].symbol, variables[name].scope)[0] == "real"
        }
        if not extremes:
            return
        overlaps = self._calls.overlaps(threaded.loop.routine.scope.key)
        rerun = Rerun(analysis, threaded.reductions, extremes, overlaps, _private(threaded))
        name, operator = next(iter(extremes.items()))
        reason = f"threads could change what the '{operator}' into '{name}' makes of a NaN or a negative zero"
        try:
            self._check(rerun, threaded, OrderShows(reason, line_of(variables[name], analysis)))
        except OrderShows:
            if "reductions" not in self._hinted.of(threaded.loop):
                raise
        else:
            threaded.safeguards.append(rerun)

    def _check(self, safeguard: Safeguard, threaded: ParallelLoop, refusal: Refusal) -> None:
        copier = Copier(self._source, threaded.loop.routine)
        try:
            if safeguard.lines(self._source, copier).serial_if:
                copier.copy([threaded.loop])
        except (Unwritable, Refusal):
            raise refusal from None


def _private(threaded: ParallelLoop) -> set[str]:
    return {name for name, way in threaded.sharing.items() if way != SHARED}
