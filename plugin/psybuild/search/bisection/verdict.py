"""Describes the fault that a bisection found: the source line, the script's line and the diff."""

import difflib
import linecache
import os
from collections.abc import Iterator

from psybuild.build.output.steering import BuildResults, FileResult
from psybuild.errors import diagnostic
from psybuild.files import shown
from psybuild.records.origins import Place
from psybuild.records.record import Record, RecordedFinding, Target, Transformation

_MAX_DIFF = 200  # lines


def applied(record: Record | None) -> list[Transformation]:
    return [each for each in (record.transformations if record else ()) if each.outcome == "applied" and each.script]


def _violations(record: Record | None) -> list[RecordedFinding]:
    return [each for each in (record.findings if record else ()) if each.verdict == "violation"]


def describe(name: str, passed: BuildResults, failed: BuildResults, switches: tuple[str, str]) -> Iterator[str]:
    """The lines that describe a file's fault, from the last build that passed and the first that failed.

    `switches` holds the file's switch in each.
    """
    file = failed.files[name]
    steps = applied(failed.record(name))
    harmless = len(applied(passed.record(name)))
    yield _headline(file, harmless + 1, len(steps))
    for transformation in steps[harmless:][:20]:
        yield from _transformation(transformation, file)
    known = {(each.check, each.place) for each in _violations(passed.record(name))}
    for finding in _violations(failed.record(name)):
        if (finding.check, finding.place) not in known:
            yield from _at(file, finding.place, f"the verifier says: {finding.message} [{finding.check}]")
    yield ""
    yield from _diff(passed.fortran(name), failed.fortran(name), file.name, switches)


def _headline(file: FileResult, first: int, last: int) -> str:
    """What is at fault, given the numbers of the transformations that only the failing build has."""
    if file.script is None:
        return f"The plain pass is at fault in {file.name}: PSyclone changes the answers with no script at all."
    if first > last:
        return f"The script {shown(file.script)} is at fault in {file.name}, by an edit that is no transformation."
    if first == last:
        return f"The script is at fault in {file.name}, at transformation {first}."
    return f"The script is at fault in {file.name}, at transformations {first} to {last}, which cannot be tested apart."


def _diff(passing: str, failing: str, name: str, switches: tuple[str, str]) -> Iterator[str]:
    old_name = f"{name} ({switches[0]}: passes)"
    new_name = f"{name} ({switches[1]}: fails)"
    diff = list(difflib.unified_diff(passing.splitlines(), failing.splitlines(), old_name, new_name, lineterm=""))
    yield from diff[:_MAX_DIFF]
    if len(diff) > _MAX_DIFF:
        yield f"... and {len(diff) - _MAX_DIFF} more lines"


def _transformation(transformation: Transformation, seen: FileResult) -> Iterator[str]:
    options = ", ".join(f"{name}={value}" for name, value in transformation.options.items())
    what = f"{transformation.name}({options})" if options else transformation.name
    for target in transformation.targets[:1]:
        place = Place(target.file, target.line) if target.file else None
        yield from _at(seen, place, f"{what} on {_node(target)} in {target.routine or 'the file'}")
    if (at := transformation.script) and seen.script:
        own = os.path.basename(at.file) == os.path.basename(seen.script)
        yield from _quoted(seen.script if own else at.file, at.line, f"the script applies {transformation.name} here")


def _node(target: Target) -> str:
    is_loop = target.kind == "Loop" and target.variable
    node = f"the loop over {target.variable}" if is_loop else f"this {target.kind}"
    return f"{node} ({', '.join(target.kernels)})" if target.kernels else node


def _at(seen: FileResult, place: Place | None, message: str) -> Iterator[str]:
    path = os.path.normpath(os.path.join(seen.root, place.file)) if place else seen.path
    return _quoted(path, place.line if place else 0, message)


def _quoted(path: str, line: int, message: str) -> Iterator[str]:
    yield diagnostic("note", message, shown(path), line)
    if text := linecache.getline(path, line).rstrip():
        yield f"{line:5} | {text}"
