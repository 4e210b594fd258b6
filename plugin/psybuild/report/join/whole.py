"""The report on a build."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from psybuild import __version__, files
from psybuild.errors import UsageError
from psybuild.report import wording
from psybuild.report.builds import Build, discover
from psybuild.report.hotness import read_samples
from psybuild.report.join.file import Evidence, Joiner
from psybuild.report.join.gather import gather
from psybuild.report.join.notices import notices_about
from psybuild.report.model import FORMAT, SHARED, File, Finding, Loop, Notice, Parallel, Report
from psybuild.report.resolve import Resolver
from psybuild.report.sources import Sources
from psybuild.report.units import Preprocessed, Unit

# Given psybuild's output directory and some of its sources, the texts of those that can be preprocessed.
Preprocessor = Callable[[str, list[str]], dict[str, Preprocessed]]

_NOT_PREPROCESSED = "it could not be preprocessed here: every #if branch is listed, and no included file"
_CONDITIONAL = re.compile(rb"^#\s*if", re.MULTILINE)
_INCLUDE = re.compile(rb"""^[ \t]*#?[ \t]*include[ \t]*["'<]""", re.MULTILINE | re.IGNORECASE)
_LOOP = re.compile(rb"^[ \t\d]*(?:\w+ *: *)?do\b|\(:", re.MULTILINE | re.IGNORECASE)


def join(
    directory: str, preprocessor: Preprocessor, perf: str | None = None, elsewhere: tuple[str, ...] = ()
) -> tuple[Report, Sources]:
    build = discover(directory, elsewhere)
    if not (build.units or build.compiler_records or build.notices or build.sites):
        raise UsageError("holds no psybuild.json and no optimisation record; give the directory of a build", directory)
    _preprocess(build, preprocessor)
    resolver = Resolver(build)
    compiled = gather(build, resolver)
    _note_conditionals(build)
    records = [record for each in compiled.values() for record in each.records]
    evidence = Evidence(
        Sources(build),
        compiled,
        read_samples(perf, resolver) if perf else None,
        vectoriser_ran=any(record.vectoriser_ran for record in records),
        has_directives=any(record.runtimes for record in records),
    )
    # Skip the untransformed entry of a file that another target transforms, unless it was also compiled as it is.
    transformed = {unit.path for unit in build.units if unit.mode in ("transmute", "psykal")}
    units = [
        unit
        for unit in build.units
        if unit.mode != "untransformed" or unit.path not in transformed or unit.listings[0] in compiled
    ]
    reports = [_file(unit, evidence, build) for unit in sorted(units, key=lambda unit: (unit.name, unit.target))]
    notices = (*build.notices, *notices_about(build, reports, records))
    ours = [unit.record for unit in build.units if unit.record]
    report = Report(
        FORMAT,
        f"psybuild {__version__}",
        tuple(sorted({os.path.basename(site) for site in build.sites.values()})),
        tuple(sorted(build.compilers, key=lambda each: (each.family, each.version))),
        tuple(sorted({record.psyclone for record in ours} - {""})),
        complete=not any(notice.incomplete for notice in notices),
        notices=notices,
        files=tuple(_with_shares(list(_with_callers(reports)))),
    )
    return report, evidence.sources


def _preprocess(build: Build, preprocessor: Preprocessor) -> None:
    wanted: dict[str, list[Unit]] = {}
    for unit in build.units:
        if unit.out and ((unit.is_dormant and unit.mode == "untransformed") or _needs_preprocessing(unit)):
            wanted.setdefault(unit.out, []).append(unit)
    for out, units in wanted.items():
        texts = preprocessor(out, [unit.path for unit in units])
        for unit in units:
            unit.preprocessed = texts.get(unit.path)
            if not (unit.preprocessed):
                unit.notes.append(_NOT_PREPROCESSED)


def _note_conditionals(build: Build) -> None:
    """Add the "not preprocessed" note to the files that need it and are known only from a compiler's record."""
    for unit in build.units:
        if not unit.out and _needs_preprocessing(unit):
            unit.notes.append(_NOT_PREPROCESSED)


def _needs_preprocessing(unit: Unit) -> bool:
    """Whether the preprocessor may decide which loops and directives an untransformed file has."""
    with suppress(OSError):
        data = files.read(unit.path) if unit.mode == "untransformed" and unit.root != unit.out else b""
        has_include = b"include" in data.lower() and _INCLUDE.search(data)
        return bool(has_include or (b"#" in data and _CONDITIONAL.search(data) and _LOOP.search(data)))
    return False


def _file(unit: Unit, evidence: Evidence, build: Build) -> File:
    if not unit.fault:
        try:
            joiner = Joiner(unit, evidence)
        except OSError as error:
            unit.fault = f"{os.path.basename(error.filename)} cannot be read: {error.strerror}"
        except UsageError as error:
            unit.fault = f"{error.message}, at line {error.line}"
        else:
            if joiner.is_outdated():
                build.notices.append(
                    Notice("source-changed", "has changed since the build; its lines are the old ones", unit.name)
                )
            return joiner.file()
    build.notices.append(Notice("unreadable-file", f"{unit.fault}; its loops are missing", unit.name, incomplete=True))
    findings = tuple(Finding(**vars(each)) for each in (unit.record.findings if unit.record else ()))
    return File(unit.name, unit.mode, unit.target, readable=False, notes=(unit.fault,), findings=findings)


def _with_callers(reports: list[File]) -> Iterator[File]:
    """Mark a kernel's own loops as inside a parallel loop if every invoke of the kernel is shared out."""
    states = defaultdict(set)
    for loop in (loop for file in reports for loop in file.loops if loop.kind == "kernel"):
        states[loop.variable].add(loop.parallel.state)

    def called(loop: Loop, file: File) -> Loop:
        state, *others = states.get(loop.routine) or {"serial"}
        if others or state not in SHARED or loop.parallel != Parallel():
            return loop
        loop = replace(loop, parallel=Parallel(inside=state))
        return replace(loop, verdict=wording.verdict(loop, file))

    for file in reports:
        yield replace(file, loops=tuple(called(loop, file) for loop in file.loops))


def _with_shares(reports: list[File]) -> Iterator[File]:
    """Give each count of iterations its share of the whole build's."""
    counts = [loop.hotness for file in reports for loop in file.loops if loop.hotness]
    total = sum(each.count for each in counts if each.basis == "iterations")
    for file in reports:
        loops = (
            replace(loop, hotness=replace(loop.hotness, share=round(loop.hotness.count / total, 7)))
            if loop.hotness and total
            else loop
            for loop in file.loops
        )
        yield replace(file, loops=tuple(loops))
