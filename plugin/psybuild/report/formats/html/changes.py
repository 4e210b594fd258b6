"""Separating the generated lines that a script changed from those that PSyclone only reformatted."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.report.formats.html.side_by_side import MARKER
from psybuild.report.model import File
from psybuild.report.sources import Sources
from psybuild.report.units import CompiledFile

# Given psybuild's output directory and some of its sources, builds them with no script and gives the directory.
NoScriptPass = Callable[[str, list[str]], str]

_DIRECTIVE = re.compile(r"\s*!\$(omp|acc)", re.IGNORECASE)
_LAYOUT = re.compile(r"\s*&\s*\n\s*(?:!\$\w+\s*)?&?|\s+")
_PLACES_DIRECTIVES = re.compile(r"(OMP|ACC)\w*Trans")
_CONTEXT = 2  # statements shown on each side of a change


@dataclass
class ScriptChange:
    basis: str  # what the generated code was compared with: source | no-script | directives
    added: set[int] = field(default_factory=set)  # generated lines
    hunks: list[tuple[str, str]] = field(default_factory=list)  # lines, each with its sign: + - @ or a blank


class _Statement(NamedTuple):
    first: int
    lines: list[str]


class Comparer:
    """Finds a script's changes by diffing the generated code against a version without them.

    PSyclone is rerun with no script only where the script did more than add directives, or with `compare_all`.
    """

    def __init__(self, files: list[File], sources: Sources, no_script_pass: NoScriptPass, compare_all: bool) -> None:
        self._sources = sources
        paths: dict[str, list[str]] = defaultdict(list)
        for file in files:
            unit = sources.unit(file)
            is_rewritten = file.script and file.readable and not file.annotated and unit.out and unit.record
            if is_rewritten and (compare_all or not _only_adds_directives(file)):
                paths[unit.out].append(unit.path)
        self._passed = {(out, path) for out, listed in paths.items() for path in listed}
        self._directories = {out: no_script_pass(out, listed) for out, listed in paths.items()}

    def change(self, file: File, listing: CompiledFile) -> ScriptChange | None:
        """The script's changes to one generated file, or None if they cannot be determined."""
        unit = listing.unit
        lines = self._sources.lines(listing.path)
        if file.annotated:
            return _compared("source", unit.written(), lines)
        if (unit.out, unit.path) in self._passed:
            path = os.path.join(self._directories[unit.out], os.path.relpath(listing.path, unit.out))
            before = self._sources.lines(path)
            return _compared("no-script", before, lines) if before else None
        if file.mode != "transmute":
            return None
        own = {_without_layout(each) for each in _statements(unit.written())}
        kept = (x for x in _statements(lines) if not _DIRECTIVE.match(x.lines[0]) or _without_layout(x) in own)
        return _compared("directives", [line for each in kept for line in each.lines], lines)


def _only_adds_directives(file: File) -> bool:
    """Whether the script only added directives, as far as the record and the verifier show.

    A direct edit of the tree that is proven equivalent goes unnoticed.
    """
    steps = [*file.steps, *(step for loop in file.loops for step in loop.steps)]
    return (
        file.mode == "transmute"
        and file.verified is True
        and all(_PLACES_DIRECTIVES.fullmatch(step.name) for step in steps if step.outcome == "applied")
        and not any(loop.parallel.removed for loop in file.loops)
        and not any(
            each.check.startswith(("changed-", "dropped-statement", "reversed-")) for each in file.all_findings()
        )
    )


def _statements(lines: list[str]) -> list[_Statement]:
    """Group lines with their continuations, since a change of indentation wraps a statement at other places."""
    found: list[_Statement] = []
    for number, line in enumerate(lines, 1):
        if found and found[-1].lines[-1].rstrip().endswith("&"):
            found[-1].lines.append(line)
        elif not MARKER.match(line):
            found.append(_Statement(number, [line]))
    return found


def _without_layout(statement: _Statement) -> str:
    return _LAYOUT.sub("", "\n".join(statement.lines)).lower()


def _compared(basis: str, before: list[str], after: list[str]) -> ScriptChange:
    old = _statements(before)
    new = _statements(after)
    change = ScriptChange(basis)
    matcher = _Matcher(None, [*map(_without_layout, old)], [*map(_without_layout, new)])
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        opening = min(group[0][3], len(new) - 1)
        change.hunks.append(("@", f"generated line {new[opening].first if new else 0}"))
        for action, start, stop, first, last in group:
            if action != "equal":
                change.hunks += _signed("-", old[start:stop])
                change.added.update(each.first + at for each in new[first:last] for at in range(len(each.lines)))
            change.hunks += _signed(" " if action == "equal" else "+", new[first:last])
    return change


def _signed(sign: str, statements: list[_Statement]) -> list[tuple[str, str]]:
    return [(sign, line) for statement in statements for line in statement.lines]


class _Matcher(difflib.SequenceMatcher[str]):
    """A `SequenceMatcher` that re-examines each replaced stretch with no line ignored.

    For speed, difflib ignores common lines such as `end if`, and so wrongly reports some of them as changed.
    """

    a: list[str]
    b: list[str]

    def get_opcodes(self) -> list[tuple[str, int, int, int, int]]:  # type: ignore[override]
        found: list[tuple[str, int, int, int, int]] = []
        for code in self._refined():
            if found and code[0] == found[-1][0] == "equal":
                code = ("equal", found[-1][1], code[2], found.pop()[3], code[4])
            found.append(code)
        return found

    def _refined(self) -> Iterator[tuple[str, int, int, int, int]]:
        for action, start, stop, first, last in super().get_opcodes():
            if action != "replace":
                yield action, start, stop, first, last
                continue
            closer = difflib.SequenceMatcher(None, self.a[start:stop], self.b[first:last], autojunk=False)
            for inner, a, b, c, d in closer.get_opcodes():
                yield inner, start + a, start + b, first + c, first + d
