"""The map from generated lines to the preprocessed lines that they came from.

The tree that was written is walked beside the final text. A line is mapped only if it reads as the tree says it must.
"""

import difflib
import re

from psybuild.engine.hooks import features
from psybuild.engine.hooks.trees import TreesSeen
from psybuild.engine.line_map.alignment import Written, align, per_line, written_statements
from psybuild.engine.line_map.expected import Expected, Source, from_parse_tree, from_psyir
from psybuild.fortran.parsing import lenient
from psybuild.fortran.parsing.global_names import global_names_of

_BUILT_IN = re.compile(r"\s*! Built-in: (\w+)")


class LineRecorder:
    """Make one before PSyclone runs, in a process that handles only one file."""

    def __init__(self) -> None:
        self._seen = TreesSeen()

    def maps(self, preprocessed: str, generated: dict[str, str]) -> dict[str, tuple[int, ...]]:
        """For each line of each generated file, the preprocessed line that it came from, or 0."""
        layer = _psy_layer(generated)
        maps = {name: (0,) * _count(text) for name, text in generated.items() if name != layer}
        for name in maps if features.LINES.fits() else ():
            with features.LINES.guarded():
                maps[name] = self._map(preprocessed, generated[name])
        if layer:
            algorithm = next(iter(maps))
            maps[layer] = _map_layer(generated[layer], generated[algorithm], maps[algorithm])
        return maps

    def kernel_lines(self, generated: dict[str, str]) -> tuple[tuple[int, str], ...]:
        """Each line of the PSy layer that runs a kernel or built-in, or opens a loop around it, with its name."""
        layer = _psy_layer(generated)
        if not layer:
            return ()
        lines = generated[layer].split("\n")
        found: set[tuple[int, str]] = set()
        loops: list[Written] = []
        previous = 0
        for statement in written_statements(generated[layer]):
            comments = filter(None, map(_BUILT_IN.match, lines[previous : statement.first]))
            names = [comment[1].lower() for comment in comments]
            previous = statement.last
            if (callee := lenient.callee(statement.key)) in self._seen.kernels:
                names.append(callee)
            kind = lenient.kind(statement.key)
            if kind in ("do", "while", "concurrent"):
                loops.append(statement)
            elif kind == "end-do" and loops:
                loops.pop()
            for each in (*loops, statement):
                found.update((line + 1, name) for name in names for line in range(each.first, each.last + 1))
        return tuple(sorted(found))

    def _map(self, preprocessed: str, text: str) -> tuple[int, ...]:
        if text == preprocessed:
            return tuple(range(1, _count(text) + 1))
        statements = written_statements(text)
        source = Source(preprocessed, [*self._seen.read, self._seen.algorithm])
        expected: list[Expected] = []
        if self._seen.algorithm is not None:
            expected = list(from_parse_tree(self._seen.algorithm, source))
        else:
            # Scripts and PSy layers also write trees. Take the last tree whose text matches this file.
            whole = "".join(statement.key for statement in statements)
            for node, candidate in reversed(self._seen.written):
                if "".join(statement.key for statement in written_statements(candidate)) == whole:
                    expected = list(from_psyir(node, source))
                    break
        if not expected or (self._seen.algorithm is not None and _only_wrapped(preprocessed, statements)):
            return _map_copy(preprocessed, text)
        return per_line(statements, align(statements, expected, source), _count(text))


def _psy_layer(generated: dict[str, str]) -> str | None:
    """Which generated file is the PSy layer. Names may be anything, so it is the one whose module another file uses."""
    if len(generated) < 2:
        return None
    outlines = {name: global_names_of(text, fixed_form=False) for name, text in generated.items()}

    def is_used(name: str) -> bool:
        used = {module for other, outline in outlines.items() if other != name for module in outline.uses}
        return not used.isdisjoint(outlines[name].modules)

    return max(generated, key=lambda name: (is_used(name), len(name)))


def _map_layer(layer: str, algorithm: str, algorithm_map: tuple[int, ...]) -> tuple[int, ...]:
    """Map each line of an invoke's subroutine in the PSy layer to the line of that invoke in the algorithm."""
    calls = {lenient.callee(each.key): algorithm_map[each.first] for each in written_statements(algorithm)}
    lines = [0] * _count(layer)
    invoke = ""
    first = 0
    for statement in written_statements(layer):
        if not invoke and (unit := lenient.opened(statement.key)) and unit.kind == "subroutine" and unit.name in calls:
            invoke = unit.name
            first = statement.first
        elif invoke and statement.key == f"endsubroutine{invoke}":
            lines[first : statement.last + 1] = [calls[invoke]] * (statement.last + 1 - first)
            invoke = ""
    return tuple(lines)


def _only_wrapped(preprocessed: str, statements: list[Written]) -> bool:
    return [each.key for each in written_statements(preprocessed)] == [each.key for each in statements]


def _map_copy(preprocessed: str, text: str) -> tuple[int, ...]:
    """Map the lines of a file that PSyclone copied, at most wrapping its long lines."""
    lines = [0] * _count(text)
    matcher = difflib.SequenceMatcher(None, preprocessed.split("\n"), text.split("\n")[: len(lines)], autojunk=False)
    for change, start, stop, first, last in matcher.get_opcodes():
        if change == "equal":
            lines[first:last] = range(start + 1, stop + 1)
        elif change == "replace" and stop - start == 1:
            lines[first:last] = [stop] * (last - first)
    return tuple(lines)


def _count(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n") and bool(text))
