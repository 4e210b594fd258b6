"""The stage's entry points: annotating a file, and telling the build which routines that puts on threads."""

import os
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace

from psybuild.annotate import reshape
from psybuild.annotate.document import Edited, Row, rows_of, text_of
from psybuild.annotate.dormant import without_wrong_simd
from psybuild.annotate.extras import Extras
from psybuild.annotate.hinted import Hinted, Tree
from psybuild.annotate.ledger import Ledger
from psybuild.annotate.parallel import thread
from psybuild.annotate.source import Routine, Source
from psybuild.annotate.stack import keep_off_the_stack
from psybuild.annotate.teams import Team
from psybuild.annotate.threads import Chooser, called_on_threads
from psybuild.annotate.trials import Trials
from psybuild.errors import PsybuildError, UsageError
from psybuild.hints import matching
from psybuild.hints.rules import Rule
from psybuild.program.build import Build
from psybuild.program.calls import Calls
from psybuild.records.finding import NOT_PROVEN, Finding
from psybuild.records.origins import Origins
from psybuild.records.record import Message, Target, Transformation
from psybuild.verify.api import Additions, verify_additions, worth_checking

_RESHAPING = ("expand", "fuse", "interchange", "tile", "split")


@dataclass(frozen=True)
class Request:
    file: str  # as the build's program knows it
    name: str  # for messages
    origins: Origins
    rules: Sequence[Rule]
    shared: bool = True  # the rules serve many files, so one that matches nothing is no mistake
    in_python: bool = False  # the language in which to offer hints
    first: int | None = None  # how many changes may be made
    wakes: bool = False  # only the site turns OpenMP on, so the source's own directives were comments


@dataclass(frozen=True)
class Annotated:
    text: str
    lines: tuple[int, ...]  # for each line, that of the input which it is or stands for
    transformations: tuple[Transformation, ...] = ()
    notes: tuple[Message, ...] = ()
    findings: tuple[Finding, ...] = ()
    unread: str = ""  # why it was only copied


def annotate(request: Request, build: Build, calls: Calls) -> Annotated:
    """Raises for a mistake in the rules, and for a required hint that is refused."""
    try:
        return _annotate(request, build, calls)
    except (PsybuildError, MemoryError):
        raise
    except Exception as error:  # a fault of our own must not cost the user a build
        where = traceback.extract_tb(error.__traceback__)[-1]
        message = f"a fault in psybuild, at {os.path.basename(where.filename)}:{where.lineno}: {error!r:.200}"
        copied = _copied(request, build, UsageError(message))
        return replace(
            copied,
            notes=(Message("warning", f"it is left as it was, after {message}", place=request.origins.place(1)),),
        )


def _copied(request: Request, build: Build, error: UsageError) -> Annotated:
    text, _ = build.files.read(request.file) or ("", False)
    place = request.origins.place(error.line or 0)
    why = error.message + f", at {place}" * bool(place)
    if required := next((rule for rule in request.rules if rule.required), None):
        raise PsybuildError(f"{request.name} cannot be read: {why}", required.place.file, required.place.line)
    finding = Finding("unmodelled", NOT_PROVEN, "", error.line or 0, "", f"not verified: {error.message}", "")
    ledger, lines = Ledger(request.origins), tuple(range(1, text.count("\n") + 1))
    ledger.unread(request.rules, Target("File"), why)
    return Annotated(text, lines, tuple(ledger.transformations), findings=(finding,), unread=why)


def _annotate(request: Request, build: Build, calls: Calls) -> Annotated:
    source, ledger = _read(request.file, build), Ledger(request.origins, request.first)
    if isinstance(source, UsageError):
        return _copied(request, build, source)
    hinted = _prepared(request, without_wrong_simd(source, ledger) if request.wakes else source, ledger)
    source, threads = hinted.source, any(hint.kind == "parallel" for rule in request.rules for hint in rule.hints)
    trials = Trials(source, calls, keep_off_the_stack(source, calls, ledger) if threads else {})
    teams = thread(hinted, calls, trials, ledger, request.in_python) if threads else []
    extras = Extras(hinted, teams, ledger)
    extras.add()
    ledger.fail_if_required_was_refused()
    declared, threaded = trials.edits(teams, source.routines)
    edited = extras.declarations.then(declared, extras.opening, threaded, extras.closing).apply(source.rows)
    clean = trials.clean & {team.tops[0].routine for team in teams} if extras.is_empty else set()
    findings = _findings(edited, source, teams, clean)
    lines = tuple(row.origin for row in edited.rows)
    return Annotated(text_of(edited.rows), lines, tuple(ledger.transformations), tuple(ledger.notes), findings)


def threaded_callees(file: str, rules: Sequence[Rule], build: Build, calls: Calls) -> list[tuple[str, str]]:
    """Each routine that will thread a loop round a call, by its name, with the key of the callee."""
    source = _read(file, build)
    if isinstance(source, UsageError) or not any(hint.kind == "parallel" for rule in rules for hint in rule.hints):
        return []
    hinted = _prepared(Request(file, file, Origins(), rules), source, Ledger(Origins()))
    chooser = Chooser(hinted, calls, Trials(hinted.source, calls, {}), scouts=True)
    chooser.choose()
    attempts = chooser.attempts.values()
    return [(each.loop.routine.unit.name, key) for each in attempts for key in sorted(called_on_threads(each))]


def _read(file: str, build: Build) -> Source | UsageError:
    build.depend_on_text(file)
    units, (text, fixed_form) = build.units(file), build.files.read(file) or ("", False)
    return units if isinstance(units, UsageError) else Source(rows_of(text), fixed_form, build, file, units)


def _prepared(request: Request, source: Source, ledger: Ledger) -> Hinted:
    """With the loops reshaped."""
    for routine in (each for each in source.routines if each.unread):
        assert routine.unread
        place = ledger.place(source, routine.unread.line or routine.unit.line)
        why = f"{routine.unread.message}, at {place}"
        ledger.note(f"'{routine.unit.name}' is left as it was written: {why}")
        ledger.unread(request.rules, ledger.target(routine, source), why)
    kinds = {hint.kind for rule in request.rules for hint in rule.hints}
    if "expand" in kinds:
        source = reshape.expand(Hinted(request.rules, source), ledger)
        source.rows = [Row(row.text, row.origin) for row in source.rows]
    hinted, tree = Hinted(request.rules, source), Tree(source)
    if not any(routine.unread for routine in source.routines):
        for place, message in matching.idle_rules(request.rules, tree, request.name, request.shared):
            ledger.note(message, place)
        if not request.shared:
            matching.check_names(request.rules, tree)
    if not kinds.isdisjoint(_RESHAPING):
        reshape.reshape(hinted, ledger)
    return hinted


def _findings(edited: Edited, source: Source, teams: list[Team], clean: set[Routine]) -> tuple[Finding, ...]:
    """With no promise believed. A routine whose last trial showed nothing is not looked at again."""
    units = {*(team.tops[0].routine.unit for team in teams), *worth_checking(source.units)}
    left = [x for x in source.routines if x not in clean and x.unit in units]
    if not left:
        return ()
    text = text_of(edited.rows)
    whole = Additions(
        text, text, source.fixed_form, frozenset(), {x.unit.path: () for x in left}, lambda _: False, False
    )
    try:
        return verify_additions(whole, source.build, source.file).findings
    except UsageError as error:
        return (Finding("unmodelled", NOT_PROVEN, "", error.line or 0, "", f"not verified: {error.message}", ""),)
