"""Threaded loops and their parallel regions, and the writing of their OpenMP directives."""

from dataclasses import dataclass, field, replace

from psybuild.hints.matching import Given
from psybuild.threads.analysis import work_tests
from psybuild.threads.analysis.sharing import COPIES, FIRST, LAST, PRIVATE, SHARED
from psybuild.threads.analysis.work_tests import Guard
from psybuild.threads.safeguards.lines import Lines, Safeguard
from psybuild.threads.safeguards.modes import SharedModes
from psybuild.threads.safeguards.overlap import Exposure, overlap_test
from psybuild.transform.copies import Copier
from psybuild.transform.document import Edits, Row
from psybuild.transform.elements import Elements
from psybuild.transform.source import Loop, Source
from psybuild.transform.writing import CONDITIONAL, DIRECTIVE


@dataclass(eq=False)
class Threaded:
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

    def named(self, way: str) -> list[str]:
        return [name for name, ways in self.sharing.items() if way in ways.split()]

    @property
    def reductions(self) -> dict[str, str]:
        return {name: way for name, way in self.sharing.items() if way not in (SHARED, *COPIES)}

    @property
    def loop_clauses(self) -> list[str]:
        """The clauses that stay on the `do` directive when the loop shares a region."""
        listed = [clause(way, self.named(way)) for way in (FIRST, LAST)]
        reduced = [f"reduction({operator}:{name})" for name, operator in self.reductions.items()]
        return [*listed, f"schedule({self.schedule})", *reduced]


@dataclass(eq=False)
class Team:
    """A parallel region."""

    tops: list[Loop]  # adjacent loops: each is threaded, or holds nothing but such loops
    members: list[Threaded]
    nowait: set[Threaded] = field(default_factory=set)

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
        return sorted({*(name for x in self.members for name in x.named(PRIVATE)), *(x.variable for x in self.serial)})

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


def alone(threaded: Threaded) -> Team:
    return Team([threaded.loop], [threaded])


def clause(name: str, items: list[str]) -> str:
    return f"{name}({','.join(items)})" * bool(items)


def _directive(source: Source, beside: int, *words: str) -> list[Row]:
    return source.written(" ".join(filter(None, words)), beside, DIRECTIVE)


def write_team(team: Team, source: Source, edits: Edits, copier: Copier, more: Lines) -> None:
    """Adds the edits for a region, with `more` lines from its safeguards."""
    first, last, guard = team.tops[0], team.tops[-1], team.guard
    if elements := team.members[0].elements:
        return _write_elements(team.members[0], elements, source, edits, copier, more)
    top, tests = source.top_of(first), [test for each in team.members for test in each.serial_if]
    if bypass := team.bypass:
        tests.insert(0, bypass.test("<"))
    tests += more.serial_if
    edits.before(top, more.before)
    if tests:
        edits.before(top, source.written(f"if ({' .or. '.join(tests)}) then", first.first, CONDITIONAL))
        edits.before(top, [*copier.copy(team.tops), *source.written("else", first.first, CONDITIONAL)])
    edits.before(top, more.before_fork)
    for line, rows in more.inside:
        edits.before(line, rows)
    region = ["default(shared)", clause(PRIVATE, team.private), clause(FIRST, team.copied), *more.clauses]
    condition = f"if({guard.test('>=')})" if guard else ""
    if team.is_joint:
        edits.before(top, _directive(source, first.first, "parallel", *region, condition))
    for each in team.members:
        loop, collapse = each.loop, f"collapse({each.depth})" * (each.depth > 1)
        name = "do simd" if loop in each.vectors else "do"
        for inner in (x for x in each.vectors if x is not loop):
            edits.before(inner.first, _directive(source, inner.first, "simd", clause(LAST, each.vectors[inner])))
        words = [name, collapse, *each.loop_clauses]
        if loop in each.vectors and team.is_joint:
            words.append(clause(PRIVATE, each.vectors[loop]))
        words = words if team.is_joint else [f"parallel {name}", collapse, *region, *each.loop_clauses, condition]
        edits.before(source.top_of(loop), _directive(source, loop.first, *words))
        edits.after(loop.last, _closing(source, loop, f"end {words[0]}" + " nowait" * (each in team.nowait)))
    if team.is_joint:
        edits.after(last.last, _closing(source, last, "end parallel"))
    edits.after(last.last, more.after_join)
    if tests:
        edits.after(last.last, _closing(source, last, "end if", CONDITIONAL))
    return None


def _closing(source: Source, loop: Loop, text: str, sentinel: str = DIRECTIVE) -> list[Row]:
    origin = source.rows[loop.last - 1].origin
    return [Row(row.text, origin) for row in source.written(text, loop.first, sentinel)]


def _write_elements(
    threaded: Threaded, elements: Elements, source: Source, edits: Edits, copier: Copier, more: Lines
) -> None:
    """Writes an array assignment as threaded loops. The original stays, as the `else` of an `if` on `!$` lines."""
    loop, guard = threaded.loop, threaded.guard

    def code(text: str, deeper: int = 0) -> list[Row]:
        return source.written(text, loop.first, CONDITIONAL, deeper=deeper)

    rows = []
    apart = [f".not. {test}" for test in more.serial_if]
    if elements.unallocated:
        rows += [*code(f"if ({elements.unallocated}) then"), *copier.copy([loop])]
    tests = [*filter(None, [elements.same_shape, guard.test(">=") if guard else "", *apart])] or [".true."]
    rows += code(f"{'else ' * bool(rows)}if ({' .and. '.join(tests)}) then")
    rows += more.before_fork
    collapse, start = f"collapse({threaded.depth})" * (threaded.depth > 1), elements.serial
    schedule = f"schedule({threaded.schedule})"
    is_flat = len(elements.headers) == start + 1
    name = "parallel do" + " simd" * (loop in threaded.vectors and is_flat)
    for depth, header in enumerate(elements.headers, 1):
        if loop in threaded.vectors and depth == len(elements.headers) > start + threaded.depth:
            rows += _directive(source, loop.first, "simd")
        if depth == start + 1:
            private = clause(PRIVATE, threaded.named(PRIVATE))
            rows += _directive(source, loop.first, name, collapse, "default(shared)", private, schedule)
        rows += code(header, depth)
    rows += code(elements.assignment, len(elements.headers) + 1)
    for depth in range(len(elements.headers), 0, -1):
        rows += code("end do", depth) + (_directive(source, loop.first, f"end {name}") if depth == start + 1 else [])
    edits.before(source.top_of(loop), [*more.before, *rows, *code("else")])
    edits.after(loop.last, _closing(source, loop, "end if", CONDITIONAL))
