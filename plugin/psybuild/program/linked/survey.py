"""What one file adds to the call graph, as plain data: its routines' calls, and the constants that they store."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import children, references
from psybuild.fortran.lexing.text import NAME
from psybuild.fortran.parsing.units import Unit
from psybuild.program.arrays.actuals import Passed
from psybuild.program.scopes.names import Scope
from psybuild.program.summary import Overlap

# Among a routine's stops: it may have output, and it has a `stop` whose words may vary.
OUTPUT = "output"
VARYING = "varying"
# A value that is stored: a constant capped at SHORT_TRIPS + 1, a variable's identity, or None if it is unknown.
Store = int | str | None


class Site(NamedTuple):
    callee: str  # its key
    loops: int  # around the call
    repeats: int  # those of them that go over the same data again, as a time loop does
    parallel: bool  # inside a directive or `do concurrent`
    overlaps: tuple[Overlap, ...]
    handed: tuple[tuple[str, str, bool], ...]  # each dummy, its actual's identity, and whether that is passed whole
    passed: tuple[Passed, ...]
    may_overlap: tuple[tuple[str, str], ...]  # dummies, by identity


@dataclass
class Routine:
    key: str
    name: str
    is_main: bool
    shares_work: bool  # it has orphaned OpenMP directives, or is a kernel that a PSy layer may run in parallel
    has_loops: bool
    reads_flags: bool = False  # the IEEE flags, of which each thread has its own
    reads_callers_flags: bool = False  # with no `use` of its own, gfortran does not clear them on entry
    may_not_end: bool = False  # on bad data: it has a loop with no count
    sets_modes: bool = False  # floating-point modes
    is_public: bool = False  # code outside its file may call it
    arrays: dict[str, str] = field(default_factory=dict)  # the type of each dummy array or structure, by identity
    stops: dict[str, None] = field(default_factory=dict)  # its `stop` statements; OUTPUT if it may have output
    sites: dict[Site, None] = field(default_factory=dict)


@dataclass
class Survey:
    routines: list[Routine] = field(default_factory=list)
    stores: dict[str, dict[Store, None]] = field(default_factory=dict)  # by identity
    escaping: dict[str, None] = field(default_factory=dict)  # routines that may be called indirectly
    unseen: dict[str, None] = field(default_factory=dict)  # the names of the callees that have no body in sight
    unread: dict[str, None] = field(default_factory=dict)  # words in unreadable code, any of which may be a call


def words_in(text: str) -> dict[str, None]:
    return dict.fromkeys(sorted(set(re.findall(NAME, text.lower()))))


def stop_message(stop: s.Jump, routine: Scope) -> str:
    """What a `stop` says, or VARYING if that may vary."""
    lines = (line for line in routine.unit.lines if line.source.first <= stop.line <= line.source.last)
    said = " ".join(line.source.text for line in lines).lower().rpartition("stop")[2].strip()
    is_constant = re.fullmatch(r"""\d*|'[^']*'|"[^"]*\"""", said)
    return f"{stop.target} {said}" if is_constant else VARYING


def may_not_end(body: s.Body) -> bool:
    """Whether the statements have a loop with no count, or a jump backwards."""
    labels = set()
    for x in s.walk(body):
        if isinstance(x, s.Label):
            labels.add(x.label)
        elif (isinstance(x, s.Do) and not x.variable) or (isinstance(x, s.Jump) and x.target in labels):
            return True
    return False


def kernel_types(unit: Unit) -> list[str]:
    """The kernel metadata types (those with `meta_args`) that a routine's module declares."""
    types = unit.top.types.items() if unit.host else ()
    return [name for name, lines in types if any("meta_args" in line.text for line in lines)]


def repeats(loop: s.Do) -> bool:
    """Whether a loop repeats over the same data, as a time loop does: its counter is used to select no data."""
    if not loop.variable:
        return True
    for x in s.walk(loop.body):
        derives = isinstance(x, s.Assign) and x.target.bare and x.target.name[0] in "ijklmn"
        for ref in references(*s.expressions(x)) if not isinstance(x, s.Action) else ():
            if ref.name == loop.variable and derives:
                return False
            if not (isinstance(x, s.If) and ref.name == "mod") and any(
                y.name == loop.variable for y in references(*children(ref))
            ):
                return False
    return True
