"""A generated file that is being given probes: its counter slots, its edits and the runtime routines appended to it."""

import os
import re
from collections import Counter
from functools import cached_property

from psybuild import files
from psybuild.cache.digests import digest_of
from psybuild.fortran import statements as s
from psybuild.fortran.layout import CONDITIONAL, OPENMP, laid_out
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.tree import Node, print_tree
from psybuild.records.probes import loop_name
from psybuild.records.record import Record
from psybuild.transform.edit import Edit
from psybuild.transform.placement import has_own_rows
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source

# The events of counters.f90. Inside a parallel region they have INSIDE added.
BEGIN, ENTER, LEAVE, START, FINISH, FORK, HELD, BROKEN = range(8)
INSIDE = 10
LONG = "selected_int_kind(18)"
_ARGUMENTS = {
    "": ("event, slot", "integer, intent(in) :: event, slot"),
    "_use": ("event, slot, address", "integer, intent(in) :: event, slot", f"integer({LONG}), intent(in) :: address"),
    "_distinct": (
        "slot, values, count",
        "integer, intent(in) :: slot, count",
        f"integer({LONG}), intent(in) :: values(*)",
    ),
}


Span = tuple[Line, Line]


class ProbedFile:
    def __init__(self, source: Source, record: Record, name: str, original: str) -> None:
        """`name` is the generated file's name in the record, and `original` the text that it was made from."""
        self._original = original
        self.source = source
        self.edits = Edit(source)
        self._record = record
        self._name = name
        digest = digest_of([record.source, name, print_tree(source.tree)])
        self.key = int(digest[:10], 16) << 20
        self._routine = f"psy_{digest[:10]}"
        self.slots: dict[tuple[str, str], int] = {}
        self._called: dict[Routine, set[str]] = {}

    @property
    def routines(self) -> list[Routine]:
        """The routines that can take calls to probes: readable, not pure, and with a place for declarations."""
        able = (x for x in self.source.routines if x.unit.lines and not (x.unread or x.unit.pure))
        return [x for x in able if not (x.unit.host and x.unit.host.pure) and self.source.place_to_declare(x)]

    def is_added(self, counter: str) -> bool:
        """Whether psybuild made this counter up, for an array assignment that it wrote as loops."""
        return bool(re.match("(psy_)?idx", counter)) and not re.search(rf"(?i)\b{counter}\b", self._original)

    def is_safeguard(self, statement: s.Statement) -> bool:
        """Whether the statement sets a variable that psybuild added, and so is none of the user's work."""
        name = statement.target.name if isinstance(statement, s.Assign) else ""
        return name.startswith("psy_") and name not in self._original.lower()

    def slot(self, kind: str, subject: str) -> int:
        return self.slots.setdefault((kind, subject), len(self.slots) + 1)

    def name_of(self, statement: s.Statement, routine: Routine, tag: str = "") -> str:
        """The name by which probes know the statement, from its original line. Empty if the user did not write it."""
        place = self._record.original(self._name, statement.line)
        lines = routine.lines_of(statement)
        kernels = (name for line, name in self._kernels.items() if lines and statement.line <= line <= lines[-1].number)
        return loop_name(self._record.source, place, tag or next(kernels, "")) if place else ""

    @cached_property
    def _kernels(self) -> dict[int, str]:
        """The lines of a PSy layer that run kernels, each with a name that is unique within its invoke."""
        names = dict(self._record.kernel_lines) if self._name.endswith("_psy.f90") else {}
        found = {}
        counts = Counter[tuple[Routine, str]]()
        for routine in self.source.routines:
            for statement in (
                x for x in s.walk(routine.unit.body) if x.line in names and isinstance(x, s.Assign | s.Call)
            ):
                counts[routine, names[statement.line]] += 1
                found[statement.line] = f"{names[statement.line]}#{counts[routine, names[statement.line]]}"
        return found

    def span(self, statement: s.Statement, routine: Routine) -> Span | None:
        """The statement's first and last line, or None if lines cannot be added before and after it."""
        lines = routine.lines_of(statement)
        if not (lines and has_own_rows(lines)):
            return None
        last = lines[-1]
        if last.label and any(each.first < statement.line and each.lines[-1:] == [last] for each in routine.loops):
            return None
        return routine.top_of(lines[0]), last

    def call(self, routine: Routine, beside: int, *arguments: object, which: str = "", only_if: str = "") -> list[Node]:
        self._called.setdefault(routine, set()).add(which)
        text = f"call {self._routine}{which}({', '.join(map(str, arguments))})"
        if only_if:
            text = f"if ({only_if}) {text}"
        return self.source.code(beside, text)

    def finished(self, directory: str) -> str:
        """The text with its probes, and then the routines that they call."""
        for routine, called in self._called.items():
            texts = ["interface"]
            for which in sorted(called):
                dummies, *types = _ARGUMENTS[which]
                texts += [f"subroutine {self._routine}{which}({dummies})", *types, "end subroutine"]
            self.edits.declare(routine, "\n".join([*texts, "end interface"]))
        used = {which for called in self._called.values() for which in called}
        runtime = self._runtime("counters.f90", directory) if used else []
        if used - {""}:
            runtime += self._runtime("checks.f90", directory)
        return print_tree(self.edits.apply().tree) + "".join(f"{row}\n" for row in runtime)

    def _runtime(self, part: str, directory: str) -> list[str]:
        path = os.fsencode(f"{directory}/XXXXXX") + b"\0"
        values = {"NAME": self._routine, "KEY": self.key, "SLOTS": len(self.slots), "LENGTH": len(path)}
        values["PATH"] = ", ".join(map(str, path))
        template = files.read(os.path.join(os.path.dirname(__file__), part)).decode()
        found = []
        for line in re.sub("|".join(values), lambda word: str(values[word[0]]), template).splitlines():
            first, _, rest = line.strip().partition(" ")
            if first in (CONDITIONAL, OPENMP):
                found += laid_out(rest, self.source.fixed_form, 0, first)
            elif first and first != "!":
                found += laid_out(line.strip(), self.source.fixed_form, 0)
        return found
