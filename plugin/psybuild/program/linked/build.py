"""The whole build's Fortran, read only as far as the questions about it need."""

import json
from collections.abc import Callable, Container, Sequence
from dataclasses import astuple, dataclass, field
from functools import cached_property
from typing import Any, Protocol

from psybuild.errors import UsageError
from psybuild.fortran.expressions import Expr
from psybuild.fortran.parsing.global_names import global_names_of
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.tree import Tree, read_tree
from psybuild.program.linked import kept, sizes
from psybuild.program.linked.interfaces import interface_of, lasting_variables
from psybuild.program.memo import UNSETTLED, Asked, Memo
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.other_files import OtherFiles
from psybuild.program.scopes.program import Program, names_defined_by
from psybuild.program.scopes.use_graph import Use, UseGraph
from psybuild.program.summaries.bottom_up import BottomUp, callees_of
from psybuild.program.summaries.statics import Local, large_locals_in
from psybuild.program.summaries.summarise import in_a_cycle, of_own_call, summarise
from psybuild.program.summary import Summary, Unseen
from psybuild.records.stated import StatedFact
from psybuild.toolchain.compilation import Compilation
from psybuild.toolchain.module_files import exported_names

Answer = tuple[Any, object]  # a value, and what its digest is taken of
# The answers that a `Program` caches what it has learnt from.
_RESTED_ON = ("unit ", "defining ", "compilation ", "static-names ", "exports ", "uses ")


class Files(Protocol):
    """The build's source files.

    Their provider must also answer the memo's `text FILE` (a digest) and `defining KIND NAME` (a file, or "").
    """

    def read(self, file: str) -> tuple[str, bool] | None:
        """The file's preprocessed text, and whether it is in fixed form."""

    def module_file(self, module: str, file: str) -> bytes:
        """The compiled module that a file would use, of which `module-file MODULE FILE` is the digest, or ""."""


class Build:
    """Finds the units and summaries of any file in the build, memoising each answer with its dependencies."""

    _summaries = "summary"  # the kind of question that they are memoised as

    def __init__(self, files: Files, memo: Memo) -> None:
        self.files = files
        self.memo = memo
        self.kinds: dict[str, Callable[[str], Answer]] = {"unit": self._unit, "summary": self._summary}
        self.kinds |= kept.questions(self) | sizes.questions(self)
        self.kinds |= {"statics": self._statics, "static-names": self._static_names}
        self.kinds["exports"] = self._exports
        self.kinds["unsaved-summary"] = lambda key: self._unsaved._summary(key)
        self._use_graph = UseGraph(memo, self._module)
        self.kinds["uses"] = self._use_graph.work_out
        self._trees: dict[str, Tree | UsageError] = {}
        self._programs: dict[str, tuple[Program, Asked]] = {}
        self._summarising = self.bottom_up(self._summaries)

    def bottom_up(self, kind: str) -> BottomUp:
        """For a kind of question about a routine, whose answer asks the same of its callees."""
        return BottomUp(
            self._callees,
            lambda key: f"{kind} {key}" in self.memo.current,
            lambda key: self.memo.digest(f"{kind} {key}"),
        )

    def _callees(self, key: str) -> list[str]:
        with self.memo.listening():  # only the order of the work rests on this, and no answer does
            found: list[str] = self.in_file(key.rpartition("#")[0], lambda program: callees_of(program.routine(key)))
        return found

    def work_out(self, question: str) -> Answer:
        kind, _, subject = question.partition(" ")
        return self.kinds[kind](subject)

    def units(self, file: str) -> list[Unit] | UsageError:
        tree = self.tree(file)
        return tree if isinstance(tree, UsageError) else tree.units

    def tree(self, file: str) -> Tree | UsageError:
        """The file's tree, or the error that stops it being read. No dependency is recorded."""
        if file not in self._trees:
            try:
                found = read_tree(*(self.files.read(file) or ("", False)))
                _ = [inner.declarations for unit in found.units for inner in _with_interfaces(unit)]
                self._trees[file] = found
            except UsageError as error:
                self._trees[file] = error
        return self._trees[file]

    @property
    def parsed_files(self) -> set[str]:
        return set(self._trees)

    def in_file(self, file: str, work: Callable[[Program], Any]) -> Any:
        """Run `work` on the file's `Program`. That is shared, so the result depends on every module it has read."""
        self.memo.depend_on(f"text {file}")
        if file not in self._programs:
            units = self.units(file)
            self._programs[file] = Program([] if isinstance(units, UsageError) else units, self, file), {}
        program, read = self._programs[file]
        with self.memo.listening() as asked:
            result = work(program)
        read.update(each for each in asked.items() if each[0].startswith(_RESTED_ON))
        self.memo.note(read | asked)
        return result

    def is_fixed_form(self, file: str) -> bool:
        tree = self.tree(file)
        return isinstance(tree, Tree) and tree.fixed_form

    def compilation(self, file: str) -> Compilation:
        return Compilation.loads(self.memo.depend_on(f"compilation {file}"))

    def static_locals(self, key: str) -> Container[str]:
        file, _, path = key.rpartition("#")
        if self.compilation(file).static_above is None:
            return ()
        names: Container[str] = self.memo.value(f"static-names {file}").get(path, ())
        return names

    def _static_names(self, file: str) -> Answer:
        static = {path: [x.name for x in held if x.is_static] for path, held in self.large_locals(file).items()}
        found = {path: names for path, names in static.items() if names}
        return found, found

    def large_locals(self, file: str) -> dict[str, list[Local]]:
        """The locals that the plain build makes static or that are large, by the path of their routine."""
        found: dict[str, list[Local]] = self.memo.value(f"statics {file}")
        return found

    def _statics(self, file: str) -> Answer:
        found = self._unsaved.in_file(file, large_locals_in)
        return found, found

    @cached_property
    def _unsaved(self) -> "Build":
        return _Unsaved(self)

    def exports(self, module: str, file: str) -> Container[str] | None:
        names: Container[str] | None = self.memo.value(f"exports {module} {file}")
        return names

    def _exports(self, subject: str) -> Answer:
        module, _, file = subject.partition(" ")
        data = self.files.module_file(module, file) if self.memo.depend_on(f"module-file {subject}") else b""
        names = exported_names(data)
        return (None, None) if names is None else (names - {module}, sorted(names))

    def facts(self, file: str) -> tuple[StatedFact, ...]:
        return tuple(StatedFact(*each) for each in json.loads(self.memo.depend_on(f"facts {file}")))

    def unit(self, kind: str, name: str) -> tuple[str, Unit] | None:
        file = self.memo.value(f"unit {kind} {name}")
        found = self._defined(file, kind, name) if file else None
        return (file, found) if found else None

    def _module(self, name: str) -> Unit | None:
        found = self.unit("module", name)
        return found[1] if found else None

    def uses_for(self, module: str, name: str) -> Sequence[Use]:
        return self._use_graph.uses_for(module, name)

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

    def sizes(self, key: str, quantities: Sequence[str]) -> list[tuple[Expr, ...]]:
        found: list[tuple[Expr, ...]] = self.memo.value("\n".join((f"sizes {key}", *quantities)))
        return found

    def depend_on_text(self, file: str) -> None:
        self.memo.depend_on(f"text {file}")

    def summary(self, key: str) -> Summary:
        if key in self._summarising.active:
            routine = self._programs[key.rpartition("#")[0]][0].routine(key)
            found = _placeholder(routine, self._summarising)
        else:
            self._summarising.prepare(key)
            found = self.memo.value(f"{self._summaries} {key}")
        if found.recursive and self._summarising.active:
            self.memo.note({UNSETTLED: ""})
        return found

    def _summary(self, key: str) -> Answer:
        def work(program: Program) -> Answer:
            routine = program.routine(key)
            found = _summary(self._summarising, routine, key)
            return found, (found, routine and lasting_variables(routine.unit))

        answer: Answer = self.in_file(key.rpartition("#")[0], work)
        return answer


class _Unsaved(Build):
    """The build as its source reads, with every unsaved local on the stack, for finding those that must not be."""

    _summaries = "unsaved-summary"

    def __init__(self, build: Build) -> None:
        super().__init__(build.files, build.memo)
        self._trees = build._trees
        self._use_graph = build._use_graph

    def static_locals(self, key: str) -> Container[str]:
        return ()

    def keeping(self, key: str) -> int:
        return 0  # the answer rests on which locals are static


def _with_interfaces(unit: Unit) -> list[Unit]:
    return [unit, *(inner for routine in unit.routines.values() for inner in _with_interfaces(routine))]


def _placeholder(routine: Scope | None, summarising: BottomUp) -> Summary:
    """The summary for a recursive call: of a routine that is still being summarised."""
    assert routine
    calls_itself = routine.key == next(reversed(summarising.active))
    return of_own_call(routine) if calls_itself and "recursive" in routine.unit.prefix else in_a_cycle(routine)


def _summary(summarising: BottomUp, routine: Scope | None, key: str) -> Summary:
    if routine is None:
        return Summary(unseen=(Unseen(key.rpartition("#")[2]),))
    with summarising.analysing(key):
        return summarise(routine)


class Draft:
    """The build with one file replaced by a draft, whose routines are summarised afresh as they may differ."""

    def __init__(self, others: OtherFiles, file: str, units: list[Unit]) -> None:
        self.static_locals = others.static_locals
        self.exports = others.exports
        self.unit = others.unit
        self.routine = others.routine
        self.depend_on_text = others.depend_on_text
        self.facts = others.facts
        self.compilation = others.compilation
        self.keeping = others.keeping
        self.sizes = others.sizes
        self.uses_for = others.uses_for
        self._others, self._program = others, Program(units, self, file)
        self.is_fixed_form = others.is_fixed_form
        self._summaries: dict[str, Summary] = {}
        self._summarising = BottomUp(self._own_callees, self._summaries.__contains__, self._summarise)

    def summary(self, key: str) -> Summary:
        if not self._is_own(key):
            return self._others.summary(key)
        if key in self._summarising.active:
            return _placeholder(self._program.routine(key), self._summarising)
        self._summarising.prepare(key)
        if key not in self._summaries:
            self._summarise(key)
        return self._summaries[key]

    def _summarise(self, key: str) -> None:
        self._summaries[key] = _summary(self._summarising, self._program.routine(key), key)

    def _own_callees(self, key: str) -> list[str]:
        return [each for each in callees_of(self._program.routine(key)) if self._is_own(each)]

    def _is_own(self, key: str) -> bool:
        return key.rpartition("#")[0] == self._program.file


@dataclass
class Texts:
    """Files that are held in memory, as `psybuild verify` has them."""

    texts: dict[str, tuple[str, bool]] = field(default_factory=dict)
    find_module: Callable[[str], str | None] | None = None  # gives free-form text
    facts: dict[str, tuple[StatedFact, ...]] = field(default_factory=dict)  # by file
    _defining: dict[str, str] | None = None

    def build(self) -> Build:
        made: Build = Build(self, Memo(self._given, lambda question: made.work_out(question)))
        return made

    def read(self, file: str) -> tuple[str, bool] | None:
        return self.texts.get(file)

    def module_file(self, module: str, file: str) -> bytes:
        return b""

    def _given(self, question: str) -> str | None:
        kind, _, subject = question.partition(" ")
        if kind == "module-file":
            return ""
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
                for name in global_names_of(text, fixed_form).definitions:
                    self._defining.setdefault(name, file)
        module = subject.removeprefix("module ")
        asks = subject not in self._defining and module != subject
        if asks and self.find_module and (found := self.find_module(module)):
            self.texts[module] = found, False
            return module
        return self._defining.get(subject, "")
