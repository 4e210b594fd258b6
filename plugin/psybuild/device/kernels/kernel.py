"""A loop nest as a kernel, and the directives that share it out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from psybuild.device.dialect import Dialect, clause
from psybuild.device.kernels.data import KernelData
from psybuild.device.kernels.extremes import ExtremeTests
from psybuild.device.kernels.legality import DeviceCallees
from psybuild.device.kernels.trip_counts import to_clamp
from psybuild.threads.analysis.loop import analysis_of
from psybuild.threads.analysis.sharing import PRIVATE
from psybuild.threads.parallel_region import ParallelLoop
from psybuild.toolchain.faults.devices import DeviceFault
from psybuild.transform.edit import Edit
from psybuild.transform.loops.directive import add_directive
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source

Flags = Sequence[tuple[int, str]]  # added logicals to reduce, each with a row that sets it


@dataclass(eq=False)
class Kernel(ParallelLoop):
    """A loop nest to run on a device. Its `schedule` holds the programming model, "acc" or "omp"."""

    nest: list[Loop] = field(default_factory=list)  # the loops that are collapsed
    lanes: list[list[Loop]] = field(default_factory=list)  # inner nests for vector lanes, that suit memory better
    data: KernelData = field(default_factory=KernelData)
    callees: DeviceCallees = field(default_factory=DeviceCallees)
    extremes: ExtremeTests = field(default_factory=ExtremeTests)
    vector_length: int = 0  # if a hint gives one

    @property
    def dialect(self) -> Dialect:
        return Dialect.of(self.schedule, self.loop.scope)

    @property
    def clamped(self) -> list[Loop]:
        """The collapsed loops whose trip counts must be kept from being negative."""
        if not self.dialect.has(DeviceFault.NEGATIVE_TRIP_COUNTS):
            return []
        return [loop for nest in (self.nest, *self.lanes) for loop in to_clamp(nest)]

    @property
    def may_fall_back(self) -> bool:
        """Whether a test at run time may send the loop to the host."""
        data = self.data
        has_tests = data.tests.levels or data.noncontiguous or data.switched - data.may_map_none
        return bool(has_tests) or self.extremes.may_rerun

    def unit_stride_references(self, loop: Loop) -> int:
        """How many of the kernel's array references have the loop's counter in their first subscript."""
        return self.data.first_subscripts[loop.variable]

    def directives(self, source: Source, clauses: Iterable[str], flags: Flags = ()) -> Edit:
        """The edit that puts directives round the unchanged loops. `clauses` are those for data and queues."""
        dialect = self.dialect
        construct = dialect.compute_construct
        words = [construct, *clauses, dialect.vector_length(self.vector_length, "acc")]
        edit = add_directive(source, [self.loop], words, f"end {construct}", dialect.sentinel)
        edit.nest(self._loop_directive(source, self.nest, set(self.sharing), flags))
        for lane in self.lanes:
            analysis = analysis_of(lane[0], lane[0].scope.program)
            written = {name for variable, name in analysis.names.items() if variable in analysis.body.written}
            edit.nest(self._loop_directive(source, lane, written | {lane[0].variable}, flags))
        return edit

    def _loop_directive(self, source: Source, nest: list[Loop], written: set[str], flags: Flags) -> Edit:
        """The directive that shares out a nest."""
        dialect = self.dialect
        outer = nest[0]
        is_top = outer is self.loop
        construct, levels = dialect.loop_construct(over_gangs=is_top, over_lanes=not (is_top and self.lanes))
        words = [construct, levels]
        if len(nest) > 1:
            words.append(f"collapse({len(nest)})")
        words.append(clause("private(", (name for name in self.with_clause(PRIVATE) if name in written)))
        words += [f"reduction({operator}:{name})" for name, operator in self.reductions.items() if name in written]
        raised = {flag for row, flag in flags if outer.first <= row <= outer.last}
        words.append(clause("reduction(.or.:", sorted(raised)))
        if is_top:
            words.append(dialect.vector_length(self.vector_length, "omp"))
        end = f"end {construct}" if dialect.model == "omp" else ""
        return add_directive(source, [outer], words, end, dialect.sentinel)
