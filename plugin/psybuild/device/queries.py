"""The memoised queries behind the plan for a device, so that a file reruns only if its own part of the plan changes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.device.arrays.local_names import Spelling, spelling_of
from psybuild.device.dataflow.graph import Graph
from psybuild.device.dialect import Syntax
from psybuild.device.kernels import legality
from psybuild.device.kernels.legality import Callees
from psybuild.device.planning.plan import Plan, RoutinePlan
from psybuild.device.planning.planner import plan_for
from psybuild.device.summary.files import Reading, read, read_generated
from psybuild.device.summary.model import FileOutline
from psybuild.errors import PsybuildError, UsageError
from psybuild.fortran.text import NOT_ANALYSABLE
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.policy.request import Request
from psybuild.program.build import Answer, Build
from psybuild.program.calls import Calls
from psybuild.program.data import Datum
from psybuild.program.names import Scope
from psybuild.program.program import Program
from psybuild.program.survey import words_in
from psybuild.reshaping.preparation import prepared, source_of


class Treatment(NamedTuple):
    """What the build does with a file."""

    request: Request
    is_scripted: bool


@dataclass
class Part:
    """One file's share of the plan."""

    routines: dict[str, RoutinePlan] = field(default_factory=dict)
    on_device: tuple[str, ...] = ()  # its routines and module variables that kernels use
    opened: tuple[str, ...] = ()  # its private components that other files name


class Devices:
    """Answers queries about the plan.

    The memo must also be given `rules FILE`, `compiler` for the family, `openacc` for whether that is on, and
    `generated FILE`, a digest of the text that the function `generated` gives for an algorithm.
    """

    def __init__(
        self, build: Build, calls: Calls, treatment: Callable[[str], Treatment], generated: Callable[[str], str]
    ) -> None:
        self._generated = generated
        self._build, self._memo, self._calls, self._treatment = build, build.memo, calls, treatment
        self._asking = build.bottom_up("device-callees")
        build.kinds |= {
            "device-outline": self._outline,
            "device-callees": self._callees,
            "device-name": self._spelling,
            "device-plan": self._plan,
            "device-part": self._part,
            "device-resident": self._resident,
        }

    def prepare(self, model: str) -> None:
        """Makes the plan before workers are forked, so that each child need not make it again."""
        self._memo.value(f"device-plan {model}")

    def part(self, model: str, file: str) -> Part:
        found: Part = self._memo.value(f"device-part {model} {file}")
        return found

    def resident(self, model: str, key: str) -> frozenset[Datum] | None:
        """The arrays that may be on the device when a routine is entered.

        None if its callers must bring all that it uses to the host.
        """
        found: frozenset[Datum] | None = self._memo.value(f"device-resident {model} {key}")
        return found

    def is_relied_on(self, request: Request) -> bool:
        """Whether other files depend on the directives that the plan adds to this one."""
        part = self.part(request.device_model, request.file)
        return bool(part.on_device or part.opened) or any(
            x.launches or x.updates or x.stays or x.evictions or x.withdrawals for x in part.routines.values()
        )

    def syntax(self, model: str) -> Syntax:
        return Syntax(model, self._memo.depend_on("compiler "), bool(self._memo.depend_on("openacc ")))

    def read(self, request: Request, hinted: HintedSource, ledger: Ledger) -> Reading:
        outline = FileOutline(request.name, request.device_model)
        return read(hinted, ledger, self._calls, self._fit, outline, request.in_python)

    def check_is_as_planned(self, file: str, outline: FileOutline) -> None:
        """Asserts that the file's outline is the one that was planned for, as the plan names statements by number."""
        planned: FileOutline = self._memo.value(f"device-outline {file}")
        assert _spelt(planned.routines) == _spelt(outline.routines), "the file is not as it was when the plan was made"

    def _treated(self, file: str) -> Treatment:
        self._memo.depend_on(f"rules {file}")
        return self._treatment(file)

    def _outline(self, file: str) -> Answer:
        request, is_scripted = self._treated(file)
        if self._memo.depend_on(f"generated {file}"):
            with suppress(OSError, *NOT_ANALYSABLE):
                found = read_generated(self._generated(file), request, self._build)
                return found, _spelt(found)
        source, ledger = source_of(file, self._build), Ledger(request.origins, request.first)
        try:
            if isinstance(source, UsageError):
                raise source
            found = self.read(request, prepared(request, source, self._calls, ledger), ledger).outline
        except MemoryError:
            raise
        except Exception:  # the file's own job will meet the same error, and report it
            found = FileOutline(request.name)
            found.shared.unread.update(words_in((self._build.files.read(file) or ("",))[0]))
        found.is_scripted = is_scripted
        return found, self._memo.digest(f"text {file}") + _spelt(found)

    def _fit(self, key: str) -> Callees:
        if key in self._asking.active:
            return Callees("it calls itself")
        self._asking.prepare(key)
        found: Callees = self._memo.value(f"device-callees {key}")
        return found

    def _callees(self, key: str) -> Answer:
        def may_declare(scope: Scope) -> bool:
            first = next((x for x in (*scope.unit.lines, *scope.unit.specification[-1:])), None)
            request = self._treated(scope.program.file_of(scope.unit)).request
            is_plain = not any(line.directive for line in scope.unit.specification)
            return bool(
                request.device_model
                and first
                and is_plain
                and (first.source.leads if scope.unit.lines else first.source.trails)
            )

        def work(program: Program) -> Callees:
            routine = program.routine(key)
            if routine is None:
                return Callees("it cannot be read")
            syntax = Syntax.of(self._treated(program.file).request.device_model, routine)
            return legality.callable_on_device(routine, may_declare, self._fit, syntax)

        try:
            with self._asking.analysing(key):
                found = self._build.in_file(key.rpartition("#")[0], work)
        except PsybuildError:
            found = Callees("it cannot be read")
        return found, found

    def _spelling(self, subject: str) -> Answer:
        key, root, *path = subject.split("\n")

        def work(program: Program) -> Spelling | None:
            routine = program.routine(key)
            return spelling_of(Datum(root, tuple(path)), routine) if routine else None

        found = self._build.in_file(key.rpartition("#")[0], work)
        return found, _spelt(found)

    def _plan(self, model: str) -> Answer:
        def spelling(key: str, datum: Datum) -> Spelling | None:
            found: Spelling | None = self._memo.value("\n".join((f"device-name {key}", datum.root, *datum.path)))
            return found

        files = {
            file: self._memo.value(f"device-outline {file}") for file in self._memo.depend_on("files ").splitlines()
        }
        found = plan_for(Graph(files, model), spelling, self.syntax(model))
        return found, _spelt(found)

    def _part(self, subject: str) -> Answer:
        model, _, file = subject.partition(" ")
        plan: Plan = self._memo.value(f"device-plan {model}")
        units = self._build.units(file)
        self._build.depend_on_text(file)
        starts = (f"{file}#", *(f"@{unit.name}:" for unit in (units if isinstance(units, list) else ())))
        routines = {key: each for key, each in plan.routines.items() if key.startswith(starts[0])}
        own = (tuple(sorted(x for x in each if x.startswith(starts))) for each in (plan.on_device, plan.opened))
        found = Part(routines, *own)
        return found, _spelt(found)

    def _resident(self, subject: str) -> Answer:
        model, _, key = subject.partition(" ")
        data = self._memo.value(f"device-plan {model}").resident.get(key)
        return (None, None) if data is None else (frozenset(data), sorted(data))


def _spelt(value: object) -> str:
    """The value as text that is the same in every process, which the order of a set is not."""
    if isinstance(value, set | frozenset):
        return f"{{{','.join(sorted(map(_spelt, value)))}}}"
    if isinstance(value, dict):
        return _spelt({(_spelt(key), _spelt(each)) for key, each in value.items()})
    if isinstance(value, list | tuple):
        return f"({','.join(map(_spelt, value))})"
    return _spelt(list(vars(value).values())) if hasattr(value, "__dataclass_fields__") else repr(value)
