"""Threaded loops and their parallel regions, as they are proposed."""

from dataclasses import dataclass, field, replace

from psybuild.hints.matching import Given
from psybuild.threads.analysis import work_tests
from psybuild.threads.analysis.sharing import COPIES, FIRSTPRIVATE, LASTPRIVATE, PRIVATE, SHARED
from psybuild.threads.analysis.work_tests import Guard
from psybuild.threads.safeguards.lines import Safeguard
from psybuild.threads.safeguards.modes import SharedModes
from psybuild.threads.safeguards.overlap import Exposure, overlap_test
from psybuild.transform.arrays.elements import Elements
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


@dataclass(eq=False)
class ParallelLoop:
    """How one loop is shared out."""

    loop: Loop
    given: Given
    schedule: str = "static"
    depth: int = 1  # of its collapse
    sharing: dict[str, str] = field(default_factory=dict)
    guard: Guard | None = None
    bypasses: bool = False  # where the guard fails, a serial copy with no directive runs
    serial_if: tuple[str, ...] = ()  # other conditions under which that copy runs
    elements: Elements | None = None  # of an array assignment
    vectors: dict[Loop, list[str]] = field(default_factory=dict)  # loops that get `simd`, with the scalars they set
    copied: list[str] = field(default_factory=list)  # scalars that it only reads, of which each thread gets a copy
    safeguards: list[Safeguard] = field(default_factory=list)  # a loop with any has a region of its own
    exposure: Exposure = field(default_factory=Exposure)  # its storage that callers may overlap
    shares_modes: bool = False  # its threads must be given the main thread's floating-point modes

    def with_clause(self, way: str) -> list[str]:
        return [name for name, ways in self.sharing.items() if way in ways.split()]

    @property
    def reductions(self) -> dict[str, str]:
        return {name: way for name, way in self.sharing.items() if way not in (SHARED, *COPIES)}

    @property
    def loop_clauses(self) -> list[str]:
        """The clauses that stay on the `do` directive when the loop shares a region."""
        listed = [clause(way, self.with_clause(way)) for way in (FIRSTPRIVATE, LASTPRIVATE)]
        reduced = [f"reduction({operator}:{name})" for name, operator in self.reductions.items()]
        return [*listed, f"schedule({self.schedule})", *reduced]


@dataclass(eq=False)
class ParallelRegion:
    """A parallel region."""

    tops: list[Loop]  # adjacent loops: each is threaded, or holds nothing but such loops
    members: list[ParallelLoop]
    nowait: set[ParallelLoop] = field(default_factory=set)

    @property
    def is_joint(self) -> bool:
        return len(self.members) > 1 or self.tops[0] is not self.members[0].loop

    @property
    def serial(self) -> list[Loop]:
        """The serial loops inside the region, which every thread runs."""
        around = {outer: None for each in self.members for outer in each.loop.enclosing}
        return [loop for loop in around if any(top is loop or top in loop.enclosing for top in self.tops)]

    @property
    def private(self) -> list[str]:
        return sorted(
            {*(name for x in self.members for name in x.with_clause(PRIVATE)), *(x.variable for x in self.serial)}
        )

    @property
    def copied(self) -> list[str]:
        written = {name for each in self.members for name in each.sharing}
        return sorted({name for each in self.members for name in each.copied} - written)

    @property
    def guard(self) -> Guard | None:
        found = [each.guard for each in self.members if each.guard]
        return work_tests.joined(found) if len(found) == len(self.members) else None

    @property
    def bypass(self) -> Guard | None:
        """The guard, if a serial version with no directive runs where it fails."""
        return self.guard if any(each.bypasses or each.elements for each in self.members) else None

    def safeguards(self, source: Source) -> list[Safeguard]:
        """Raises Refusal if the overlaps between its loops cannot be tested."""
        found = [each for member in self.members for each in member.safeguards]
        exposures = [each.exposure for each in self.members]
        if test := overlap_test(self.tops[0], exposures, source.compilation.extensions):
            found.append(replace(test, only_if=bypass.test(">=")) if (bypass := self.bypass) else test)
        if any(each.shares_modes for each in self.members):
            found.append(SharedModes(self.tops[0]))
        return found


def own_region(threaded: ParallelLoop) -> ParallelRegion:
    return ParallelRegion([threaded.loop], [threaded])


def clause(name: str, items: list[str]) -> str:
    return f"{name}({','.join(items)})" if items else ""
