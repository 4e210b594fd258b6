"""Searches a file for kernels: in each nest, the outermost loops that a device can share out."""

from collections.abc import Iterable, Sequence

from psybuild.device.dialect import TOFROM
from psybuild.device.kernels.attempt import KernelAttempt
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.kernels.legality import CalleeCheck
from psybuild.fortran import statements as s
from psybuild.hints.matching import Given
from psybuild.policy.hinted import HintedSource
from psybuild.program.linked.calls import Calls
from psybuild.threads.analysis.obstacles import check_place
from psybuild.threads.attempts import Attempt
from psybuild.threads.chooser import Chooser
from psybuild.threads.parallel_region import ParallelRegion, own_region
from psybuild.threads.proposals import Proposals, Verdicts
from psybuild.transform.edit import Edit
from psybuild.transform.placement import check_own_rows
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine


class KernelProposals(Proposals):
    def _write(self, regions: Sequence[ParallelRegion], routines: Iterable[Routine], safeguarded: bool) -> Edit:
        """The kernels' directives, with no arrays mapped. Transfers are verified later, with the whole plan."""
        edit = Edit(self._source)
        for region in regions:
            for kernel in region.members:
                if isinstance(kernel, Kernel):
                    clauses = kernel.dialect.map_clauses(dict.fromkeys(kernel.reductions, TOFROM))
                    edit.include(kernel.directives(self._source, clauses))
        return edit


class KernelChooser(Chooser):
    kind = "offload"

    def __init__(
        self,
        hinted: HintedSource,
        calls: Calls,
        check_callee: CalleeCheck,
        obstacles: dict[str, str],
        unlowered: dict[int, Refusal],
        model: str,
        in_python: bool,
        verdicts: Verdicts,
    ) -> None:
        """`obstacles` is keyed by routine path. `unlowered` says, by line, why an array assignment was not expanded."""
        super().__init__(hinted, calls, KernelProposals(hinted.source, calls, {}, verdicts), in_python)
        self._check_callee = check_callee
        self._obstacles = obstacles
        self._unlowered = unlowered
        self._model = model

    def _regions(self, waiting: dict[Loop, Attempt]) -> list[ParallelRegion]:
        return [own_region(attempt.parallel) for attempt in waiting.values()]

    def _check_callees_know(self, attempt: Attempt) -> None:
        """Nothing to check, as the plan declares a kernel's callees for the device."""

    def _attempt(self, loop: Loop, given: Given) -> Attempt:
        if isinstance(loop.statement, s.Assign) and loop.first in self._unlowered:
            raise self._unlowered[loop.first]
        check_place(loop)
        check_own_rows(loop)
        if why := self._obstacles[loop.routine.unit.path]:
            raise Refusal(why)
        if given.value != self._model:
            raise Refusal(f"the file's first hint for a device asks for {self._model}")
        if isinstance(loop.statement, s.Assign):
            raise Refusal("here it gives its target another shape")
        return KernelAttempt(loop, given, self._hinted, self._costs, self._check_callee, self._calls)
