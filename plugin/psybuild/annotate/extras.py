"""`initialise`, `profile` and `directive`, which add lines around what the other hints have made."""

from collections import Counter
from collections.abc import Sequence

from psybuild.annotate import profiling
from psybuild.annotate.initialising import check_has_no_value, zeroing
from psybuild.fortran import statements as s
from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.policy.matching_tree import names_used
from psybuild.threads.parallel_region import ParallelRegion
from psybuild.transform.edit import Edit
from psybuild.transform.placement import check_whole_lines
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine


class Extras:
    """The edits for the `initialise`, `profile` and `directive` hints.

    The edits of parallel regions and kernels must be nested in `edit`.
    """

    def __init__(
        self, hinted: HintedSource, regions: list[ParallelRegion], ledger: Ledger, kernels: Sequence[Loop] = ()
    ) -> None:
        self._hinted = hinted
        self._source = hinted.source
        self._regions = regions
        self._threaded = [member for region in regions for member in region.members]
        self._kernels = kernels
        self._ledger = ledger
        self._timer_counts = Counter[Routine]()
        self.edit = Edit(hinted.source)
        self.is_empty = True

    def add(self) -> None:
        hinted = self._hinted
        for routine in self._source.routines:
            if (given := hinted.of(routine).get("profile")) and routine.unit.lines:
                self._profile(given, routine)
        for loop, given in hinted.having("initialise"):
            if any(hinted.of(outer).get("initialise") == given for outer in loop.enclosing):
                continue
            for name in sorted(names_used(loop)):
                if matches(given.value, [name]):
                    self._initialise(given, loop, name)
        timed = set[Loop]()
        for loop, given in hinted.having("profile"):
            first = self._outermost(loop)[0]
            if first not in timed:
                timed.add(first)
                self._profile(given, loop)

    def compiler_directives(self, vectorised: set[Loop]) -> Edit:
        """The edit for `directive` hints. It goes last, as a compiler's own directive must stand next to its loop."""
        source = self._source
        edit = Edit(source)
        for loop, given in self._hinted.having("directive"):
            if loop in vectorised or self._has_a_directive(loop):
                self._ledger.refuse(given, loop, source, Refusal("the loop has an OpenMP or OpenACC directive"))
            elif _crashes_gfortran(loop, given.value):
                self._ledger.refuse(given, loop, source, Refusal("gfortran may crash on '!GCC$' at a 'do concurrent'"))
            elif not (loop.lines and source.tree.has_room_before(loop.head)):
                self._ledger.refuse(given, loop, source, Refusal("it shares a line with another statement"))
            elif self._ledger.reserve():
                self._ledger.applied(given, [loop], source, {"lines": given.value})
                edit.before(loop.head, *source.tree.verbatim(given.value, source.origin_of(loop.first)))
        return edit

    def _has_a_directive(self, loop: Loop) -> bool:
        if any(outer in self._kernels for outer in (loop, *loop.enclosing)):
            return True
        return any(loop in member.simd_loops or member.shares_out(loop) for member in self._threaded)

    def _initialise(self, given: Given, loop: Loop, name: str) -> None:
        outermost = self._outermost(loop)
        try:
            _check_can_wrap(outermost)
            check_has_no_value(name, outermost[0], self._threaded)
        except Refusal as refusal:
            self._ledger.refuse(given, loop, self._source, refusal)
            return
        if self._record(given, loop, name):
            top = outermost[0].top
            self.edit.before(top, *self._source.code(top.number, zeroing(name, loop)))

    def _profile(self, given: Given, node: Loop | Routine) -> None:
        routine = node if isinstance(node, Routine) else node.routine
        try:
            if isinstance(node, Routine):
                first, last = profiling.span_of_routine(node)
            else:
                outermost = self._outermost(node)
                _check_can_wrap(outermost)
                first, last = profiling.span_of_loops(outermost)
            profiling.check_can_hold_a_timer(routine, self._source)
        except Refusal as refusal:
            self._ledger.refuse(given, node, self._source, refusal)
            return
        if self._record(given, node):
            self.edit.nest(profiling.timer(self._source, routine, first, last, self._timer_counts[routine]))
            self._timer_counts[routine] += 1

    def _record(self, given: Given, node: Loop | Routine, name: str = "") -> bool:
        """Records the hint as applied, if the limit on changes allows."""
        if not self._ledger.reserve():
            return False
        self.is_empty = False
        self._ledger.applied(given, [node], self._source, {"names": name})
        return True

    def _outermost(self, loop: Loop) -> list[Loop]:
        """The outermost loops of the parallel region that holds the loop, or else the kernel that does, or itself."""
        for region in self._regions:
            if region.holds(loop):
                return region.outermost
        return [next((outer for outer in loop.enclosing if outer in self._kernels), loop)]


def _crashes_gfortran(loop: Loop, lines: Sequence[str]) -> bool:
    is_concurrent = isinstance(loop.statement, s.Do) and loop.statement.kind != "do"
    return is_concurrent and any(line.lstrip().lower().startswith("!gcc$") for line in lines)


def _check_can_wrap(loops: list[Loop]) -> None:
    for loop in loops:
        check_whole_lines(loop)
    for outer in loops[0].around:
        if isinstance(outer, s.Construct):
            raise Refusal(f"it is under the source's own '{outer.directive.name}' directive", outer.line)
