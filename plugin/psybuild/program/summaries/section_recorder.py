"""Records reads and writes of array sections in a footprint, with what they reach through pointers."""

from collections.abc import Iterator
from contextlib import contextmanager

from psybuild.fortran.expressions import Ref
from psybuild.program.arrays.sections import Section
from psybuild.program.dataflow.access import is_read_only
from psybuild.program.dataflow.side_effects import SideEffects
from psybuild.program.expressions.values import Values
from psybuild.program.scopes.derived import members
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summaries.designation import Designation
from psybuild.program.summaries.footprint import Footprint
from psybuild.program.summary import Unseen


class SectionRecorder:
    def __init__(self, values: Values, side_effects: SideEffects) -> None:
        self.values = values
        self.side_effects = side_effects
        self.tracks = values.arrives  # whether a variable belongs in the footprint
        self.names = Designation(values)
        self.here = Footprint()
        # The routine that surely writes each variable unprotected, or "" if none does.
        self.writers: dict[Variable, str] = {}
        self.parts: dict[tuple[Section, str], None] = {}  # sections whose allocation or association changes
        self.asked: dict[Section, None] = {}  # sections whose allocation status or size is queried
        self._is_sure = True

    @contextmanager
    def unsure(self, unsure: bool = True) -> Iterator[None]:
        """Do not count the writes made inside as sure: they are protected, or may never happen in a healthy run."""
        before = self._is_sure
        self._is_sure = before and not unsure
        yield
        self._is_sure = before

    def _read(self, ref: Ref, scope: Scope, exact: bool) -> None:
        variable = scope.variable(ref.name)
        if variable is None:
            return
        may_hold_pointer = variable.symbol.type in ("type", "") or variable.has("pointer", "cray")
        if (may_hold_pointer or self.tracks(variable)) and (section := self.names.section(ref, scope)):
            self._read_section(section, exact)

    def _write(self, ref: Ref, scope: Scope, exact: bool, by: str, part: str = "") -> None:
        if section := self.names.section(ref, scope):
            self._write_section(section, exact, by, part)

    def _read_section(self, section: Section, exact: bool) -> None:
        for each in (section, *self._pointed_at(section, write=False)):
            if self.tracks(each.variable):
                self.here.read(each if exact else each._replace(exact=False))

    def _write_section(self, section: Section, exact: bool, by: str, part: str) -> None:
        """Record a write of a section's value or, if `part` says so, of its bounds or its association."""
        pointees = [] if part else self._pointed_at(section, write=True)
        for each in (section, *pointees):
            variable = each.variable
            if is_read_only(variable) and variable.symbol.type != "type":
                continue
            self._forget(each, part)
            if not self.side_effects.is_failing:
                self._note_writer(each, by, part)
            if self.tracks(variable):
                self.here.write(each if exact and not part else each._replace(exact=False))

    def _forget(self, section: Section, part: str) -> None:
        variable = section.variable
        self.values.held[variable] = None
        if part or (variable.has("allocatable") and section.spans == ((),)):
            self.values.reshaped.add(variable)

    def _note_writer(self, section: Section, by: str, part: str) -> None:
        if part:
            self.parts[section._replace(exact=True), part] = None
        if not self.writers.get(section.variable):
            self.writers[section.variable] = by if self._is_sure else ""

    def _inquire(self, section: Section | None) -> None:
        if section and self.tracks(section.variable):
            declared = members(section.variable, section.path)[-1][0]
            if not declared.attributes.isdisjoint(("allocatable", "pointer")):
                self.asked[section._replace(exact=True)] = None

    def _pointed_at(self, section: Section, write: bool) -> list[Section]:
        """The sections that an access may reach through a pointer. An unknown target is recorded as unseen."""
        variable = section.variable
        found = self.names.behind(variable) if variable.has("pointer") and self.values.whole else []
        hidden = variable.has("cray") or (variable.has("equivalence") and variable.static)
        if not self.tracks(variable):
            components = members(variable, section.path)[1:]
            hidden |= any("pointer" in symbol.attributes for symbol, _ in components)
        if hidden or found is None:
            self.side_effects.add_unseen([Unseen(f"what '{variable.name}' points at", pure=not write)])
        return found or []
