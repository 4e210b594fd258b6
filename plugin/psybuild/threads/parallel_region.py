"""Threaded loops and their parallel regions, as they are proposed."""

from dataclasses import dataclass, field, replace

from psybuild.hints.matching import Given
from psybuild.threads.analysis.sharing import FIRSTPRIVATE, LASTPRIVATE, PRIVATE, PRIVATISING, SHARED
from psybuild.threads.analysis.work_tests import WorkTest, merged_test
from psybuild.threads.safeguards.code import Safeguard
from psybuild.threads.safeguards.modes import SharedModes
from psybuild.threads.safeguards.overlap import Exposure, overlap_test
from psybuild.transform.arrays.elements import Elements
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source


@dataclass(eq=False)
class ParallelLoop:
    """How one loop is shared out."""

    loop: Loop
    given: Given
    schedule: str = "static"
    depth: int = 1  # of its collapse
    sharing: dict[str, str] = field(default_factory=dict)  # the data-sharing clause of each variable that it writes
    work_test: WorkTest | None = None
    is_versioned: bool = False  # where the work test fails, a serial copy with no directive runs
    serial_if: tuple[str, ...] = ()  # other conditions under which that copy runs
    elements: Elements | None = None  # of an array assignment
    simd_loops: dict[Loop, list[str]] = field(default_factory=dict)  # each with the scalars that it sets
    invariants: list[str] = field(default_factory=list)  # scalars that it only reads, of which each thread gets a copy
    safeguards: list[Safeguard] = field(default_factory=list)  # a loop with any has a region of its own
    exposure: Exposure = field(default_factory=Exposure)  # its storage that callers may overlap
    shares_modes: bool = False  # its threads must be given the main thread's floating-point modes

    def with_clause(self, wanted: str) -> list[str]:
        return [name for name, clauses in self.sharing.items() if wanted in clauses.split()]

    def shares_out(self, loop: Loop) -> bool:
        """Whether that loop is this one, or is collapsed with it."""
        return self.loop in [loop, *loop.enclosing][: self.depth]

    @property
    def unshared(self) -> set[str]:
        """The names of which each thread has a copy, the reductions too."""
        return {name for name, sharing in self.sharing.items() if sharing != SHARED}

    @property
    def copies_in_or_out(self) -> bool:
        return bool(self.with_clause(FIRSTPRIVATE) or self.with_clause(LASTPRIVATE))

    @property
    def reductions(self) -> dict[str, str]:
        """The operator of each variable that is reduced."""
        return {name: sharing for name, sharing in self.sharing.items() if sharing not in (SHARED, *PRIVATISING)}

    @property
    def reduction_clauses(self) -> list[str]:
        return [f"reduction({operator}:{name})" for name, operator in self.reductions.items()]

    @property
    def loop_clauses(self) -> list[str]:
        """The clauses that stay on the `do` directive when the loop shares a region."""
        copied = [clause(name, self.with_clause(name)) for name in (FIRSTPRIVATE, LASTPRIVATE)]
        return [*copied, f"schedule({self.schedule})", *self.reduction_clauses]


@dataclass(eq=False)
class ParallelRegion:
    outermost: list[Loop]  # adjacent loops: each is threaded, or holds nothing but such loops
    members: list[ParallelLoop]
    nowait: set[ParallelLoop] = field(default_factory=set)

    @property
    def routine(self) -> Routine:
        return self.outermost[0].routine

    @property
    def first(self) -> int:
        return self.outermost[0].first

    @property
    def is_merged(self) -> bool:
        """Whether it is more than one `parallel do`."""
        return len(self.members) > 1 or self.outermost[0] is not self.members[0].loop

    def holds(self, loop: Loop) -> bool:
        return any(top is loop or top in loop.enclosing for top in self.outermost)

    @property
    def serial_loops(self) -> list[Loop]:
        """The serial loops inside the region, which every thread runs."""
        around = dict.fromkeys(outer for member in self.members for outer in member.loop.enclosing)
        return [loop for loop in around if self.holds(loop)]

    @property
    def private(self) -> list[str]:
        names = {loop.variable for loop in self.serial_loops}
        for member in self.members:
            names.update(member.with_clause(PRIVATE))
        return sorted(names)

    @property
    def invariants(self) -> list[str]:
        wanted = {name for member in self.members for name in member.invariants}
        written = {name for member in self.members for name in member.sharing}
        return sorted(wanted - written)

    @property
    def work_test(self) -> WorkTest | None:
        """None if one of its loops always pays for the fork."""
        tests = [member.work_test for member in self.members if member.work_test]
        return merged_test(tests) if len(tests) == len(self.members) else None

    @property
    def version_test(self) -> WorkTest | None:
        """The work test, if a serial version with no directive runs where it fails."""
        is_versioned = any(member.is_versioned or member.elements for member in self.members)
        return self.work_test if is_versioned else None

    def safeguards(self, source: Source) -> list[Safeguard]:
        """Raises Refusal if the overlaps between its loops cannot be tested."""
        found = [safeguard for member in self.members for safeguard in member.safeguards]
        exposures = [member.exposure for member in self.members]
        if overlaps := overlap_test(self.outermost[0], exposures, source.compilation.extensions):
            if version_test := self.version_test:
                overlaps = replace(overlaps, only_if=version_test.condition(">="))
            found.append(overlaps)
        if any(member.shares_modes for member in self.members):
            found.append(SharedModes(self.outermost[0]))
        return found


def own_region(parallel: ParallelLoop) -> ParallelRegion:
    return ParallelRegion([parallel.loop], [parallel])


def clause(name: str, items: list[str]) -> str:
    return f"{name}({','.join(items)})" if items else ""
