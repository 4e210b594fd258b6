"""Analyses one file for offloading: lowers it, finds the loops that can be kernels, and summarises its routines."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.device.arrays.local_names import local_name
from psybuild.device.arrays.private_components import publishable
from psybuild.device.kernels.attempt import KernelAttempt
from psybuild.device.kernels.chooser import KernelChooser
from psybuild.device.kernels.legality import CalleeCheck
from psybuild.device.kernels.obstacles import obstacle_in
from psybuild.device.lowering.driver import Lowered, lower
from psybuild.device.lowering.own_threads import left_out
from psybuild.device.summary.declarations import note_declarations
from psybuild.device.summary.facts import GlobalFacts
from psybuild.device.summary.generated import suits_the_plan
from psybuild.device.summary.layout import Location
from psybuild.device.summary.model import FileSummary, RoutineSummary
from psybuild.device.summary.nodes import NodeBuilder
from psybuild.device.summary.routines import summarise_routine
from psybuild.device.summary.statements import AccessCollector
from psybuild.fortran.lexing.directives import Directive
from psybuild.fortran.lexing.text import NOT_ANALYSABLE
from psybuild.fortran.tree import read_tree
from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.policy.request import Request
from psybuild.program.arrays.data import Datum, Located
from psybuild.program.linked.build import Build, Draft
from psybuild.program.linked.calls import Calls
from psybuild.program.linked.survey import words_in
from psybuild.threads.proposals import Verdicts
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source


class RoutineAnalysis(NamedTuple):
    routine: Routine
    summary: RoutineSummary
    locations: dict[int, Location]  # by the number of each node


@dataclass
class FileAnalysis:
    """A file's summary, with what ties it to the lowered tree."""

    summary: FileSummary
    lowered: Lowered = field(default_factory=Lowered)
    attempts: dict[Loop, KernelAttempt] = field(default_factory=dict)
    refusals: list[tuple[Given, Loop, Refusal]] = field(default_factory=list)
    routines: dict[str, RoutineAnalysis] = field(default_factory=dict)  # by key


def analyse_file(
    request: Request, hinted: HintedSource, ledger: Ledger, calls: Calls, check_callee: CalleeCheck, verdicts: Verdicts
) -> FileAnalysis:
    """`hinted.source` becomes the lowered tree. `verdicts` gains the verifier's, and spares it those that it has."""
    original = hinted.source
    model = request.device_model
    obstacles = {routine.unit.path: obstacle_in(routine, hinted, calls, model) for routine in original.routines}
    analysis = _find_kernels(request, hinted, calls, check_callee, obstacles, verdicts)
    source = hinted.source
    analysis.summary.max_changes = ledger.room
    facts = analysis.summary.facts
    facts.has_threads = _has_threads(original) or any(hinted.having("parallel"))
    note_declarations(source, facts)
    if model:
        facts.publishable.update(component for component, _ in publishable(source))

    def line_of(row: int) -> int:
        place = ledger.place(source, row)
        return place.line if place else 0

    threaded = {region.first: region.last for region in analysis.lowered.regions}
    for routine in _readable_routines(source, facts):
        collector = AccessCollector(facts, _hinted_names("assume_pure", routine, hinted))
        builder = NodeBuilder(routine, source, collector, analysis.attempts, threaded, line_of)
        summary = _add_routine(builder, analysis.summary)
        if summary is None:
            continue
        summary.obstacle = obstacles[routine.unit.path]
        for datum, located in collector.named.items():
            if source is not original and summary.declares(datum) and located.variable.name not in original.names.words:
                summary.temporaries[datum] = local_name(datum, routine.scope)
        summary.on_host = _matching(_hinted_names("on_host", routine, hinted), collector.named)
        summary.on_device = _matching(_hinted_names("on_device", routine, hinted), collector.named)
        summary.kept_by_callers = _matching(_hinted_names("assume_on_device", routine, hinted), collector.named)
        analysis.routines[summary.key] = RoutineAnalysis(routine, summary, builder.locations)
    return analysis


def _find_kernels(
    request: Request,
    hinted: HintedSource,
    calls: Calls,
    check_callee: CalleeCheck,
    obstacles: dict[str, str],
    verdicts: Verdicts,
) -> FileAnalysis:
    """Lowers the file and searches it. Starts again if a parallel region of the source's own must keep its threads."""
    original = hinted.source
    model = request.device_model
    able = {path for path, why in obstacles.items() if not why}
    spared = set[int]()
    reasons: dict[int, Refusal] = {}
    while True:
        analysis = FileAnalysis(FileSummary(request.name, model), lower(hinted, able, spared))
        if model:
            unlowered = analysis.lowered.refusals
            chooser = KernelChooser(
                hinted, calls, check_callee, obstacles, unlowered, model, request.in_python, verdicts
            )
            chooser.choose()
            analysis.attempts = {
                loop: each for loop, each in chooser.attempts.items() if isinstance(each, KernelAttempt)
            }
            analysis.refusals = chooser.refusals
        still_threaded = _still_threaded(analysis, hinted.source, reasons)
        if not still_threaded:
            break
        hinted.source = original
        spared |= still_threaded
    analysis.refusals = [
        (given, loop, reasons.get(hinted.source.origin_of(loop.first), refusal))
        for given, loop, refusal in analysis.refusals
    ]
    return analysis


def _still_threaded(analysis: FileAnalysis, source: Source, reasons: dict[int, Refusal]) -> set[int]:
    """The rows of the source's own regions that cannot all be kernels. `reasons` gains why, by each loop's origin."""
    rows = set[int]()
    refusals = {loop: refusal for _, loop, refusal in analysis.refusals}
    all_loops = [loop for routine in source.routines for loop in routine.loops]
    for region in analysis.lowered.regions:
        loops = [loop for loop in all_loops if region.first <= loop.first <= region.last]
        for loop in left_out(loops, region.private, analysis.attempts):
            why = refusals.get(loop) or Refusal("a variable that the source makes private would be shared")
            reasons[source.origin_of(loop.first)] = Refusal(why.reason, 0, why.check)
            rows.add(region.line)
    return rows


def summarise_generated(text: str, request: Request, build: Build) -> FileSummary:
    """The summary of an algorithm and its PSy layer, from their generated text. Its causes have no lines."""
    tree = read_tree(text, False)
    source = Source(tree, Draft(build, request.file, tree.units), request.file)
    models = sorted({directive.api for directive in _directives_in(source) if directive.is_for_device})
    file = FileSummary(request.name, " ".join(models))
    file.facts.has_threads = _has_threads(source)
    note_declarations(source, file.facts)
    for routine in _readable_routines(source, file.facts):
        suits = suits_the_plan(routine)
        builder = NodeBuilder(routine, source, AccessCollector(file.facts), {}, {}, lambda _: 0, is_generated=suits)
        if summary := _add_routine(builder, file):
            summary.obstacle = "PSyclone generates it"
    return file


def _readable_routines(source: Source, facts: GlobalFacts) -> Iterator[Routine]:
    """Notes the words of the others."""
    for routine in source.routines:
        if routine.unread:
            _note_unread(routine, facts)
        else:
            yield routine


def _add_routine(builder: NodeBuilder, file: FileSummary) -> RoutineSummary | None:
    """Adds a routine to its file's summary or, if it cannot be analysed, its words."""
    try:
        summary = summarise_routine(builder)
    except NOT_ANALYSABLE:
        _note_unread(builder.routine, file.facts)
        return None
    file.routines.append(summary)
    return summary


def _note_unread(routine: Routine, facts: GlobalFacts) -> None:
    lines = (*routine.unit.specification, *routine.unit.lines)
    facts.unread.update(words_in(" ".join(line.source.text for line in lines)))


def _directives_in(source: Source) -> list[Directive]:
    return [line.directive for routine in source.routines for line in routine.unit.lines if line.directive]


def _has_threads(source: Source) -> bool:
    return any(directive.name.startswith("omp parallel") for directive in _directives_in(source))


def _hinted_names(kind: str, routine: Routine, hinted: HintedSource) -> tuple[str, ...]:
    hint = hinted.of(routine).get(kind)
    return hint.value if hint else ()


def _matching(patterns: tuple[str, ...], named: dict[Datum, Located]) -> frozenset[Datum]:
    return frozenset(datum for datum, each in named.items() if matches(patterns, [each.name, each.variable.name]))
