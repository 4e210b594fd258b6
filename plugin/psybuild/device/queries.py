"""The memoised queries behind the plan for a device, so that a file reruns only if its own part of the plan changes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from typing import NamedTuple

from psybuild.cache.digests import digest_of
from psybuild.device.arrays.identities import is_declared_in
from psybuild.device.arrays.local_names import LocalName, local_name
from psybuild.device.arrays.private_components import Component
from psybuild.device.dataflow.graph import ProgramGraph
from psybuild.device.dialect import Dialect
from psybuild.device.kernels.device_routines import callable_on_device
from psybuild.device.kernels.legality import DeviceCallees
from psybuild.device.planning.plan import Plan, RoutinePlan
from psybuild.device.planning.planner import plan_for
from psybuild.device.summary.files import FileAnalysis, analyse_file, summarise_generated
from psybuild.device.summary.model import FileSummary
from psybuild.errors import PsybuildError, UsageError
from psybuild.fortran.lexing.text import NOT_ANALYSABLE
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.policy.request import Request
from psybuild.program.arrays.data import Datum
from psybuild.program.linked.build import Answer, Build
from psybuild.program.linked.calls import Calls
from psybuild.program.linked.survey import words_in
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.program import Program
from psybuild.reshaping.preparation import prepared, source_of
from psybuild.threads.proposals import Verdicts


class Treatment(NamedTuple):
    """What the build does with a file."""

    request: Request
    is_scripted: bool


@dataclass
class FilePlan:
    """One file's part of the plan."""

    routines: dict[str, RoutinePlan]
    on_device: tuple[str, ...]  # its routines and module variables that kernels use
    published: tuple[Component, ...]  # its private components that other files name


class _Analysis(NamedTuple):
    summary: FileSummary
    digest: str  # of the summary
    verdicts: Verdicts


class Devices:
    """Answers queries about the plan.

    The memo must also be given `rules FILE`, `compiler` for the family, `openacc` for whether that is on, and
    `generated FILE`, a digest of the text that the function `generated` gives for an algorithm.
    """

    def __init__(
        self, build: Build, calls: Calls, treatment: Callable[[str], Treatment], generated: Callable[[str], str]
    ) -> None:
        self._build = build
        self._memo = build.memo
        self._calls = calls
        self._treatment = treatment
        self._generated = generated
        self._asking = build.bottom_up("device-callees")
        build.kinds |= {
            "device-analysis": self._answer_analysis,
            "device-summary": self._answer_summary,
            "device-callees": self._answer_callees,
            "device-name": self._answer_name,
            "device-plan": self._answer_plan,
            "device-part": self._answer_part,
            "device-resident": self._answer_resident,
        }

    def prepare(self, model: str) -> None:
        """Makes the plan before workers are forked, so that each child need not make it again."""
        self._plan(model)

    def part(self, model: str, file: str) -> FilePlan:
        part: FilePlan = self._memo.value(f"device-part {model} {file}")
        return part

    def resident(self, model: str, key: str) -> frozenset[Datum] | None:
        """The arrays that may be on the device when a routine is entered.

        None if its callers must bring all that it uses to the host.
        """
        data: frozenset[Datum] | None = self._memo.value(f"device-resident {model} {key}")
        return data

    def is_relied_on(self, request: Request) -> bool:
        """Whether other files depend on the directives that the plan adds to this one."""
        part = self.part(request.device_model, request.file)
        if part.on_device or part.published:
            return True
        plans = part.routines.values()
        return any(plan.launches or plan.updates or plan.regions or plan.deletions or plan.evictions for plan in plans)

    def dialect(self, model: str) -> Dialect:
        return Dialect(model, self._memo.depend_on("compiler "), bool(self._memo.depend_on("openacc ")))

    def analyse(self, request: Request, hinted: HintedSource, ledger: Ledger) -> FileAnalysis:
        """The analysis that was made for the plan, again, with no need to verify its proposals a second time."""
        verdicts = dict(self._analysis(request.file).verdicts)
        return analyse_file(request, hinted, ledger, self._calls, self._check_callee, verdicts)

    def check_is_as_planned(self, file: str, summary: FileSummary) -> None:
        """Asserts that the file's summary is the one that was planned for, as the plan names statements by number."""
        planned = self._summary(file)
        assert _canonical(planned.routines) == _canonical(summary.routines), (
            "the file is not as it was when the plan was made"
        )

    def _plan(self, model: str) -> Plan:
        plan: Plan = self._memo.value(f"device-plan {model}")
        return plan

    def _analysis(self, file: str) -> _Analysis:
        analysis: _Analysis = self._memo.value(f"device-analysis {file}")
        return analysis

    def _summary(self, file: str) -> FileSummary:
        summary: FileSummary = self._memo.value(f"device-summary {file}")
        return summary

    def _name_in(self, key: str, datum: Datum) -> LocalName | None:
        name: LocalName | None = self._memo.value("\n".join((f"device-name {key}", datum.root, *datum.path)))
        return name

    def _check_callee(self, key: str) -> DeviceCallees:
        if key in self._asking.active:
            return DeviceCallees("it calls itself")
        self._asking.prepare(key)
        callees: DeviceCallees = self._memo.value(f"device-callees {key}")
        return callees

    def _treated(self, file: str) -> Treatment:
        self._memo.depend_on(f"rules {file}")
        return self._treatment(file)

    def _answer_summary(self, file: str) -> Answer:
        """The part of the analysis that the plan rests on."""
        analysis = self._analysis(file)
        return analysis.summary, self._memo.depend_on(f"text {file}") + analysis.digest

    def _answer_analysis(self, file: str) -> Answer:
        verdicts: Verdicts = {}
        summary = self._summarise(file, verdicts)
        digest = digest_of(_canonical(summary))
        return _Analysis(summary, digest, verdicts), (digest, list(verdicts.items()))

    def _summarise(self, file: str, verdicts: Verdicts) -> FileSummary:
        request, is_scripted = self._treated(file)
        if self._memo.depend_on(f"generated {file}"):
            with suppress(OSError, *NOT_ANALYSABLE):
                return summarise_generated(self._generated(file), request, self._build)
        source = source_of(file, self._build)
        ledger = Ledger(request.origins, request.first)
        try:
            if isinstance(source, UsageError):
                raise source
            hinted = prepared(request, source, self._calls, ledger)
            summary = analyse_file(request, hinted, ledger, self._calls, self._check_callee, verdicts).summary
        except MemoryError:
            raise
        except Exception:  # the file's own job will meet the same error, and report it
            summary = FileSummary(request.name)
            if read := self._build.files.read(file):
                summary.facts.unread.update(words_in(read[0]))
        summary.is_scripted = is_scripted
        return summary

    def _answer_callees(self, key: str) -> Answer:
        def check(program: Program) -> DeviceCallees:
            routine = program.routine(key)
            if routine is None:
                return DeviceCallees("it cannot be read")
            dialect = Dialect.of(self._treated(program.file).request.device_model, routine)
            return callable_on_device(routine, self._may_declare, self._check_callee, dialect)

        try:
            with self._asking.analysing(key):
                callees = self._build.in_file(_file_of(key), check)
        except PsybuildError:
            callees = DeviceCallees("it cannot be read")
        return callees, callees

    def _may_declare(self, scope: Scope) -> bool:
        """Whether a directive can end the declarations of a routine or a module."""
        unit = scope.unit
        request = self._treated(scope.program.file_of(unit)).request
        if not request.device_model or any(line.directive for line in unit.specification):
            return False
        if unit.lines:
            return unit.lines[0].source.leads
        return bool(unit.specification) and unit.specification[-1].source.trails

    def _answer_name(self, subject: str) -> Answer:
        key, root, *path = subject.split("\n")

        def find(program: Program) -> LocalName | None:
            routine = program.routine(key)
            return local_name(Datum(root, tuple(path)), routine) if routine else None

        name = self._build.in_file(_file_of(key), find)
        return name, _canonical(name)

    def _answer_plan(self, model: str) -> Answer:
        summaries = {file: self._summary(file) for file in self._memo.depend_on("files ").splitlines()}
        plan = plan_for(ProgramGraph(summaries, model), self._name_in, self.dialect(model))
        return plan, _canonical(plan)

    def _answer_part(self, subject: str) -> Answer:
        model, _, file = subject.partition(" ")
        plan = self._plan(model)
        units = self._build.units(file)
        self._build.depend_on_text(file)
        modules = [unit.name for unit in units] if isinstance(units, list) else []

        def is_here(key_or_identity: str) -> bool:
            is_routine = key_or_identity.startswith(f"{file}#")
            return is_routine or any(is_declared_in(key_or_identity, module) for module in modules)

        part = FilePlan(
            routines={key: routine for key, routine in plan.routines.items() if key.startswith(f"{file}#")},
            on_device=tuple(sorted(filter(is_here, plan.on_device))),
            published=tuple(sorted(component for component in plan.published if component.module in modules)),
        )
        return part, _canonical(part)

    def _answer_resident(self, subject: str) -> Answer:
        model, _, key = subject.partition(" ")
        data = self._plan(model).resident.get(key)
        return (None, None) if data is None else (frozenset(data), sorted(data))


def _file_of(key: str) -> str:
    return key.rpartition("#")[0]


def _canonical(value: object) -> str:
    """The value as text that is the same in every process, which the order of a set is not."""
    if isinstance(value, set | frozenset):
        return f"{{{','.join(sorted(map(_canonical, value)))}}}"
    if isinstance(value, dict):
        return _canonical({(_canonical(key), _canonical(item)) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return f"({','.join(map(_canonical, value))})"
    if is_dataclass(value):
        return _canonical([getattr(value, field.name) for field in fields(value)])
    return repr(value)
