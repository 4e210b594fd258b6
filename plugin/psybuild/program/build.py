"""The whole build's Fortran, read only as far as the questions about it need."""

import json
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from typing import Any, Protocol

from psybuild.errors import UsageError
from psybuild.fortran.outline import outline_of
from psybuild.fortran.source import read_lines
from psybuild.fortran.units import Unit, read_units
from psybuild.program import kept
from psybuild.program.interfaces import interface_of, lasting_variables
from psybuild.program.memo import UNSETTLED, Asked, Memo
from psybuild.program.names import Scope
from psybuild.program.others import Others
from psybuild.program.program import Program, names_defined_by
from psybuild.program.summarise import in_a_cycle, of_own_call, summarise
from psybuild.program.summary import Summary, Unseen
from psybuild.records.stated import StatedFact
from psybuild.toolchain.compilation import Compilation

Answer = tuple[Any, object]  # a value, and what its digest is taken of


class Files(Protocol):
    """The build's source files.

    Their provider must also answer the memo's `text FILE` (a digest) and `defining KIND NAME` (a file, or "").
    """

    static_locals: bool

    def read(self, file: str) -> tuple[str, bool] | None:
        """The file's preprocessed text, and whether it is in fixed form."""


class Build:
    """Finds the units and summaries of any file in the build, memoising each answer with its dependencies."""

    def __init__(self, files: Files, memo: Memo) -> None:
        self.files, self.memo = files, memo
        self.static_locals = files.static_locals
        self.kinds: dict[str, Callable[[str], Answer]] = {"unit": self._unit, "summary": self._summary}
        self.kinds |= kept.questions(self)
        self._units: dict[str, list[Unit] | UsageError] = {}
        self._programs: dict[str, tuple[Program, Asked]] = {}
        self._active: list[Scope] = []

    def work_out(self, question: str) -> Answer:
        kind, _, subject = question.partition(" ")
        return self.kinds[kind](subject)

    def units(self, file: str) -> list[Unit] | UsageError:
        """The file's units, or the error that stops it being read. No dependency is recorded."""
        if file not in self._units:
            try:
                found = read_units(read_lines(*(self.files.read(file) or ("", False))))
                _ = [inner.declarations for unit in found for inner in _with_interfaces(unit)]
                self._units[file] = found
            except UsageError as error:
                self._units[file] = error
            except RecursionError:
                self._units[file] = UsageError("its units are nested too deeply to read")
        return self._units[file]

    def in_file(self, file: str, work: Callable[[Program], Any]) -> Any:
        """Run `work` on the file's `Program`. That is shared, so the result depends on every module it has read."""
        self.memo.depend_on(f"text {file}")
        if file not in self._programs:
            units = self.units(file)
            self._programs[file] = Program([] if isinstance(units, UsageError) else units, self, file), {}
        program, read = self._programs[file]
        with self.memo.listening() as asked:
            result = work(program)
        read.update(each for each in asked.items() if each[0].startswith(("unit ", "defining ")))
        self.memo.note(read | asked)
        return result

    def compilation(self, file: str) -> Compilation:
        return Compilation.loads(self.memo.depend_on(f"compilation {file}"))

    def facts(self, file: str) -> tuple[StatedFact, ...]:
        return tuple(StatedFact(*each) for each in json.loads(self.memo.depend_on(f"facts {file}")))

    def unit(self, kind: str, name: str) -> tuple[str, Unit] | None:
        file = self.memo.value(f"unit {kind} {name}")
        found = self._defined(file, kind, name) if file else None
        return (file, found) if found else None

    def _unit(self, subject: str) -> Answer:
        file = self.memo.depend_on(f"defining {subject}")
        if file:
            self.memo.depend_on(f"text {file}")
        found = self._defined(file, *subject.split(" ")) if file else None
        return (file, (file, interface_of(found), found.host and interface_of(found.top))) if found else ("", None)

    def _defined(self, file: str, kind: str, name: str) -> Unit | None:
        units = self.units(file)
        defined = (each for unit in units for each in names_defined_by(unit)) if isinstance(units, list) else ()
        return next((unit for *key, unit in defined if key == [kind, name]), None)

    def routine(self, key: str) -> Unit | None:
        file, _, path = key.rpartition("#")
        units = self.units(file)
        self.summary(key)
        routines = (inner for unit in units for inner in unit.walk()) if isinstance(units, list) else ()
        return next((each for each in routines if each.path == path), None)

    def keeping(self, key: str) -> int:
        found: int = self.memo.value(f"keeping {key}")
        return found

    def depend_on_text(self, file: str) -> None:
        self.memo.depend_on(f"text {file}")

    def summary(self, key: str) -> Summary:
        if stub := _stub(self._active, key):
            self.memo.note({UNSETTLED: ""} if stub.recursive else {})
            return stub
        found: Summary = self.memo.value(f"summary {key}")
        self.memo.note({UNSETTLED: ""} if found.recursive and self._active else {})
        return found

    def _summary(self, key: str) -> Answer:
        def work(program: Program) -> Answer:
            routine = program.routine(key)
            found = _summary(self._active, routine, key)
            return found, (found, routine and lasting_variables(routine.unit))

        answer: Answer = self.in_file(key.rpartition("#")[0], work)
        return answer


def _with_interfaces(unit: Unit) -> list[Unit]:
    return [unit, *(inner for routine in unit.routines.values() for inner in _with_interfaces(routine))]


def _stub(active: list[Scope], key: str) -> Summary | None:
    """A placeholder summary for a routine that is still being summarised (a recursive call); otherwise None."""
    routine = next((each for each in active if each.key == key), None)
    if routine is None:
        return None
    return of_own_call(routine) if routine is active[-1] and "recursive" in routine.unit.prefix else in_a_cycle(routine)


def _summary(active: list[Scope], routine: Scope | None, key: str) -> Summary:
    if routine is None:
        return Summary(unseen=(Unseen(key.rpartition("#")[2]),))
    active.append(routine)
    try:
        return summarise(routine)
    finally:
        active.pop()


class Draft:
    """The build with one file replaced by a draft, whose routines are summarised afresh as they may differ."""

    def __init__(self, others: Others, file: str, units: list[Unit]) -> None:
        self.static_locals = others.static_locals
        self.unit, self.routine, self.depend_on_text = others.unit, others.routine, others.depend_on_text
        self.facts, self.compilation = others.facts, others.compilation
        self.keeping = others.keeping
        self._others, self._program = others, Program(units, self, file)
        self._summaries: dict[str, Summary] = {}
        self._active: list[Scope] = []

    def summary(self, key: str) -> Summary:
        if key.rpartition("#")[0] != self._program.file:
            return self._others.summary(key)
        if stub := _stub(self._active, key):
            return stub
        if key not in self._summaries:
            self._summaries[key] = _summary(self._active, self._program.routine(key), key)
        return self._summaries[key]


@dataclass
class Texts:
    """Files that are held in memory, as `psybuild verify` has them."""

    texts: dict[str, tuple[str, bool]] = field(default_factory=dict)
    find_module: Callable[[str], str | None] | None = None  # gives free-form text
    static_locals: bool = False
    facts: dict[str, tuple[StatedFact, ...]] = field(default_factory=dict)  # by file
    _defining: dict[str, str] | None = None

    def build(self) -> Build:
        made: Build = Build(self, Memo(self._given, lambda question: made.work_out(question)))
        return made

    def read(self, file: str) -> tuple[str, bool] | None:
        return self.texts.get(file)

    def _given(self, question: str) -> str | None:
        kind, _, subject = question.partition(" ")
        if kind == "facts":
            return json.dumps([astuple(each) for each in self.facts.get(subject, ())])
        if kind == "compilation":
            return Compilation().dumps()
        if kind == "files":
            return "\n".join(sorted(self.texts))
        if kind != "defining":
            return subject if kind == "text" else None
        if self._defining is None:
            self._defining = {}
            for file, (text, fixed_form) in self.texts.items():
                for name in outline_of(text, fixed_form).definitions:
                    self._defining.setdefault(name, file)
        module = subject.removeprefix("module ")
        asks = subject not in self._defining and module != subject
        if asks and self.find_module and (found := self.find_module(module)):
            self.texts[module] = found, False
            return module
        return self._defining.get(subject, "")
