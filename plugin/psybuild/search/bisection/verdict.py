"""Describes the fault that a bisection found: the source line, the script's line and the diff."""

import difflib
import linecache
import os
from collections.abc import Iterator

from psybuild.build.output.steering import BuildResults, FileResult
from psybuild.errors import diagnostic
from psybuild.files import shown
from psybuild.records.origins import Place
from psybuild.records.record import Record, RecordedFinding, Transformation

_MAX_DIFF = 200  # lines


def applied(record: Record | None) -> list[Transformation]:
    return [each for each in (record.transformations if record else ()) if each.outcome == "applied" and each.script]


def _violations(record: Record | None) -> list[RecordedFinding]:
    return [each for each in (record.findings if record else ()) if each.verdict == "violation"]


def describe(name: str, passed: BuildResults, failed: BuildResults, switches: tuple[str, str]) -> Iterator[str]:
    """The lines that describe a file's fault, from the last build that passed and the first that failed.

    `switches` holds the file's switch in each.
    """
    bad = failed.files[name]
    steps = applied(failed.record(name))
    texts = (passed.fortran(name), failed.fortran(name))
    added = steps[len(applied(passed.record(name))) :]
    if bad.script is None:
        yield f"The plain pass is at fault in {bad.name}: PSyclone changes the answers with no script at all."
    elif not added:
        yield f"The script {shown(bad.script)} is at fault in {bad.name}, by an edit that is no transformation."
    else:
        first = len(steps) - len(added) + 1
        which = f"transformation {first}" if len(added) == 1 else f"transformations {first} to {len(steps)}"
        yield f"The script is at fault in {bad.name}, at {which}{', which cannot be tested apart' * (len(added) > 1)}."
    for transformation in added[:20]:
        yield from _transformation(transformation, bad)
    known = {(each.check, each.place) for each in _violations(passed.record(name))}
    for finding in _violations(failed.record(name)):
        if (finding.check, finding.place) not in known:
            yield from _at(bad, finding.place, f"the verifier says: {finding.message} [{finding.check}]")
    old, new = [f"{bad.name} ({switch}: {word})" for switch, word in zip(switches, ("passes", "fails"), strict=True)]
    diff = list(difflib.unified_diff(texts[0].splitlines(), texts[1].splitlines(), old, new, lineterm=""))
    yield from ("", *diff[:_MAX_DIFF])
    if diff[_MAX_DIFF:]:
        yield f"... and {len(diff) - _MAX_DIFF} more lines"


def _transformation(transformation: Transformation, seen: FileResult) -> Iterator[str]:
    options = ", ".join(f"{name}={value}" for name, value in transformation.options.items())
    what = transformation.name + f"({options})" * bool(options)
    for target in transformation.targets[:1]:
        node = (
            f"the loop over {target.variable}" if target.kind == "Loop" and target.variable else f"this {target.kind}"
        )
        kernels = f" ({', '.join(target.kernels)})" * bool(target.kernels)
        place = Place(target.file, target.line) if target.file else None
        yield from _at(seen, place, f"{what} on {node}{kernels} in {target.routine or 'the file'}")
    if (at := transformation.script) and seen.script:
        own = os.path.basename(at.file) == os.path.basename(seen.script)
        yield from _quoted(seen.script if own else at.file, at.line, f"the script applies {transformation.name} here")


def _at(seen: FileResult, place: Place | None, message: str) -> Iterator[str]:
    path = os.path.normpath(os.path.join(seen.root, place.file)) if place else seen.path
    return _quoted(path, place.line if place else 0, message)


def _quoted(path: str, line: int, message: str) -> Iterator[str]:
    yield diagnostic("note", message, shown(path), line)
    if text := linecache.getline(path, line).rstrip():
        yield f"{line:5} | {text}"
