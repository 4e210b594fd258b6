"""Analyses one file for offloading: lowers it, finds the loops that can be kernels, and outlines its routines."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from psybuild.device.arrays.local_names import spelling_of
from psybuild.device.arrays.private_components import openable
from psybuild.device.kernels.kernel import KernelAttempt, KernelChooser, why_no_kernels
from psybuild.device.kernels.legality import Fit
from psybuild.device.lowering.driver import Lowered, lower
from psybuild.device.lowering.own_threads import left_out
from psybuild.device.summary.generated import suits_the_plan
from psybuild.device.summary.model import FileOutline, RoutineOutline, Shared
from psybuild.device.summary.nodes import Outliner
from psybuild.fortran.text import NOT_ANALYSABLE
from psybuild.fortran.tree import read_tree
from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.policy.request import Request
from psybuild.program.build import Build, Draft
from psybuild.program.calls import Calls
from psybuild.program.data import Datum
from psybuild.program.derived import definition
from psybuild.program.names import DerivedType, Procedure, Scope
from psybuild.program.short_arrays import is_used_past_its_end
from psybuild.program.storage import identity_of
from psybuild.program.survey import words_in
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source


@dataclass
class Reading:
    outline: FileOutline
    lowered: Lowered
    attempts: dict[Loop, KernelAttempt] = field(default_factory=dict)
    refusals: list[tuple[Given, Loop, Refusal]] = field(default_factory=list)
    outliners: dict[str, tuple[Routine, Outliner, RoutineOutline]] = field(default_factory=dict)  # by key


def obstacle_in(routine: Routine, hinted: HintedSource, calls: Calls, model: str) -> str:
    """Why the routine can take no device directive, or empty if it can."""
    if not model:
        return "its file has no hint for a device"
    if routine.unread or not (routine.unit.lines and hinted.source.place_to_declare(routine)):
        return "no line can be added to it"
    if "offload" not in hinted.of(routine) and hinted.skipping(routine, "offload"):
        return "the rule skips it"
    return why_no_kernels(routine, calls)


def read(
    hinted: HintedSource, ledger: Ledger, calls: Calls, fit: Fit, outline: FileOutline, in_python: bool = False
) -> Reading:
    """Finds the file's candidate kernels and fills in its outline. `hinted.source` becomes the lowered tree."""
    obstacles = {each.unit.path: obstacle_in(each, hinted, calls, outline.model) for each in hinted.source.routines}
    original, spared, reasons = hinted.source, set[int](), dict[int, Refusal]()
    while True:
        found = Reading(outline, lower(hinted, {path for path, why in obstacles.items() if not why}, spared))
        if outline.model:
            chooser = KernelChooser(hinted, calls, fit, obstacles, found.lowered.refusals, outline.model, in_python)
            chooser.choose()
            found.attempts = {loop: each for loop, each in chooser.attempts.items() if isinstance(each, KernelAttempt)}
            found.refusals = chooser.refusals
        if not (threaded := _still_threaded(found, hinted.source, reasons)):
            break
        hinted.source, spared = original, spared | threaded
    source, outline.room = hinted.source, ledger.room
    outline.shared.has_threads = _has_threads(original) or any(hinted.having("parallel"))
    found.refusals = [(x, loop, reasons.get(source.origin_of(loop.first), y)) for x, loop, y in found.refusals]
    regions = {each.first: each.last for each in found.lowered.regions}
    _note_bindings(source, outline)
    outline.shared.openable.update(component for component, _ in openable(source) if outline.model)

    def line_of(line: int) -> int:
        place = ledger.place(source, line)
        return place.line if place else 0

    for routine in source.routines:
        if routine.unread:
            _note_unread(routine, outline)
            continue
        promise = hinted.of(routine).get("assume_pure")
        pure = promise.value if promise else ()
        outliner = Outliner(routine, source, found.attempts, outline.shared, regions, line_of, promised_pure=pure)
        if not (made := _outlined(routine, outliner, outline)):
            continue
        made.obstacle = obstacles[routine.unit.path]
        added = (datum for datum, name in outliner.names.items() if name.partition("%")[0] not in original.words)
        made.temporaries = {x: spelling_of(x, routine.scope) for x in added if x.root.startswith(f"@{made.key}:")}
        made.on_host, made.on_device, made.kept_by_callers = (
            _named(kind, routine, hinted, outliner.names) for kind in ("on_host", "on_device", "assume_on_device")
        )
        found.outliners[made.key] = routine, outliner, made
    return found


def read_generated(text: str, request: Request, build: Build) -> FileOutline:
    """The outline of an algorithm and its PSy layer, from their generated text. Its causes have no lines."""
    tree = read_tree(text, False)
    source = Source(tree, Draft(build, request.file, tree.units), request.file)
    directives = [line.directive for x in source.routines for line in x.unit.lines if line.directive]
    models = sorted({each.api for each in directives if each.is_for_device})
    outline = FileOutline(request.name, " ".join(models), shared=Shared(has_threads=_has_threads(source)))
    _note_bindings(source, outline)
    for routine in source.routines:
        if routine.unread:
            _note_unread(routine, outline)
            continue
        suits = suits_the_plan(routine)
        if made := _outlined(routine, Outliner(routine, source, {}, outline.shared, {}, lambda _: 0, suits), outline):
            made.obstacle = "PSyclone generates it"
    return outline


def _has_threads(source: Source) -> bool:
    directives = (line.directive for each in source.routines for line in each.unit.lines if line.directive)
    return any(each.name.startswith("omp parallel") for each in directives)


def _outlined(routine: Routine, outliner: Outliner, outline: FileOutline) -> RoutineOutline | None:
    """Adds a routine to its file's outline or, if it cannot be read, its words."""
    with suppress(*NOT_ANALYSABLE):
        outline.routines.append(outliner.outline())
        return outline.routines[-1]
    _note_unread(routine, outline)
    return None


def _note_unread(routine: Routine, outline: FileOutline) -> None:
    lines = (*routine.unit.specification, *routine.unit.lines)
    outline.shared.unread.update(words_in(" ".join(line.source.text for line in lines)))


def _still_threaded(found: Reading, source: Source, reasons: dict[int, Refusal]) -> set[int]:
    """The lines of the source's own regions that cannot all be kernels. `reasons` gains why, by each loop's origin."""
    lines, refusals = set[int](), {loop: refusal for _, loop, refusal in found.refusals}
    for region in found.lowered.regions:
        loops = [x for routine in source.routines for x in routine.loops if region.first <= x.first <= region.last]
        for loop in left_out(loops, region.private, found.attempts):
            why = refusals.get(loop) or Refusal("a variable that the source makes private would be shared")
            reasons[source.origin_of(loop.first)] = Refusal(why.reason, 0, why.check)
            lines.add(region.line)
    return lines


def _named(kind: str, routine: Routine, hinted: HintedSource, names: dict[Datum, str]) -> frozenset[Datum]:
    patterns = hinted.of(routine)[kind].value if kind in hinted.of(routine) else ()
    return frozenset(datum for datum, name in names.items() if matches(patterns, [name, name.partition("%")[0]]))


def _note_common_blocks(scope: Scope, shared: Shared) -> None:
    for block, names in scope.declarations.commons.items():
        symbols = [scope.declarations.symbols[name] for name in names]
        shared.layouts.add((block, tuple(identity_of(scope, each) for each in symbols)))
        is_overrun = any(each.shape and is_used_past_its_end(each, scope) for each in symbols)
        if is_overrun or any("equivalence" in each.attributes for each in symbols):
            shared.overlaid.add(block)


def _note_bindings(source: Source, outline: FileOutline) -> None:
    """Notes what only declarations show: type bindings, routines called implicitly, and names used out of sight."""
    shared, program = outline.shared, source.program()
    for unit in (inner for top in source.units for inner in top.walk()):
        scope = program.scope(unit)
        _note_common_blocks(scope, shared)
        for name, lines in unit.types.items():
            defined = definition(DerivedType(scope, name))
            shared.extending.update(
                (*defined.components, *defined.bindings, *defined.generics) if defined.parent else ()
            )
            for binding, bound in defined.bindings.items():
                found = scope.find(bound.procedure)
                keys = [each.key for each in found.specifics] if isinstance(found, Procedure) else [""]
                shared.bound += [(binding, key) for key in keys]
            hidden = (
                line for line in lines if re.match(r"final|procedure.*pointer|generic.*(read|write)\(", line.text)
            )
            named = (scope.find(word) for line in hidden for word in words_in(line.source.text))
            shared.callbacks.update(each.key for x in named if isinstance(x, Procedure) for each in x.specifics)
        for line in unit.specification:
            if line.directive and line.directive.is_for_device:
                shared.unread.update(words_in(line.source.text))
            elif re.search(r"pointer.*=>(?!null\()", line.text):
                shared.unread.update(words_in(line.source.text.partition("::")[2]))
        named = (
            scope.find(x)
            for generic, names in unit.generics.items()
            if re.match(r"read\(|write\(", generic)
            for x in names
        )
        shared.callbacks.update(each.key for x in named if isinstance(x, Procedure) for each in x.specifics)
