"""The map from generated lines to the preprocessed lines that they came from.

The hooks only keep references to trees that PSyclone makes anyway, so they cannot change its output. Afterwards the
tree that was written is walked beside the final text, and a line is mapped only if it reads as the tree says it must.
"""

import difflib
import functools
import re
from collections.abc import Callable
from typing import Any

from psyclone.alg_gen import Alg
from psyclone.psyGen import CodedKern
from psyclone.psyir.backend.fortran import FortranWriter
from psyclone.psyir.frontend.fparser2 import Fparser2Reader
from psyclone.psyir.transformations import InlineTrans

from psybuild.engine.expected_lines import CALL_SITE, Expected, Source, from_parse_tree, from_psyir
from psybuild.engine.written_lines import Written, align, per_line, written_statements
from psybuild.fortran import lenient
from psybuild.fortran.outline import outline_of

_BUILT_IN = re.compile(r"\s*! Built-in: (\w+)")


class LineRecorder:
    """Make one before PSyclone runs, in a process that handles only one file."""

    def __init__(self) -> None:
        self._parse_trees: list[Any] = []
        self._written: list[tuple[Any, str]] = []
        self._algorithm: Any = None
        self._kernels: set[str] = set()
        _after(Fparser2Reader, "generate_psyir", lambda _, *args: self._parse_trees.extend(args[1:2]))
        _after(FortranWriter, "filecontainer_node", lambda text, _, node: self._written.append((node, text)))
        _after(CodedKern, "lower_to_language_level", lambda _, kernel: self._kernels.add(kernel.name.lower()))
        _after(Alg, "__init__", lambda _, algorithm, *args: setattr(self, "_algorithm", algorithm._ast))
        _remember_call_sites()

    def maps(self, preprocessed: str, generated: dict[str, str]) -> dict[str, tuple[int, ...]]:
        """For each line of each generated file, the preprocessed line that it came from, or 0."""
        layer = _psy_layer(generated)
        maps = {name: self._map(preprocessed, text) for name, text in generated.items() if name != layer}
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
            if (callee := lenient.callee(statement.key)) in self._kernels:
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
        source = Source(preprocessed, [*self._parse_trees, self._algorithm])
        expected: list[Expected] = []
        if self._algorithm is not None:
            expected = list(from_parse_tree(self._algorithm, source))
        else:
            # Scripts write trees too, and a PSy layer is one: ours is the last that gave this very text.
            whole = "".join(statement.key for statement in statements)
            for node, candidate in reversed(self._written):
                if "".join(statement.key for statement in written_statements(candidate)) == whole:
                    expected = list(from_psyir(node, source))
                    break
        if not expected or (self._algorithm is not None and _only_wrapped(preprocessed, statements)):
            return _map_copy(preprocessed, text)
        return per_line(statements, align(statements, expected, source), _count(text))


def _after(owner: Any, name: str, observe: Callable[..., object]) -> None:
    method = getattr(owner, name)

    @functools.wraps(method)
    def observed(*args: Any, **keywords: Any) -> Any:
        result = method(*args, **keywords)
        observe(result, *args)
        return result

    setattr(owner, name, observed)


def _remember_call_sites() -> None:
    """Statements inlined from another file have no line in this one, so they are given the call's."""
    apply = InlineTrans.apply

    @functools.wraps(apply)
    def observed(self: Any, node: Any, *args: Any, **keywords: Any) -> Any:
        statement = node
        while getattr(statement, "parent", None) is not None and not hasattr(statement.parent, "symbol_table"):
            statement = statement.parent
        block = getattr(statement, "parent", None)
        before = [] if block is None else list(block.children)
        result = apply(self, node, *args, **keywords)
        for child in block.children if block is not None else ():
            if not any(child is old for old in before):
                setattr(child, CALL_SITE, (statement.ast, getattr(statement, CALL_SITE, None)))
        return result

    InlineTrans.apply = observed


def _psy_layer(generated: dict[str, str]) -> str | None:
    """The files may have any names, but the algorithm uses the layer's module."""
    if len(generated) < 2:
        return None
    outlines = {name: outline_of(text, fixed_form=False) for name, text in generated.items()}

    def is_used(name: str) -> bool:
        used = {module for other, outline in outlines.items() if other != name for module in outline.uses}
        return not used.isdisjoint(outlines[name].modules)

    return max(generated, key=lambda name: (is_used(name), len(name)))


def _map_layer(layer: str, algorithm: str, algorithm_map: tuple[int, ...]) -> tuple[int, ...]:
    """The whole of an invoke's subroutine goes with its call."""
    calls = {lenient.callee(each.key): algorithm_map[each.first] for each in written_statements(algorithm)}
    lines, invoke, first = [0] * _count(layer), "", 0
    for statement in written_statements(layer):
        if not invoke and (unit := lenient.opened(statement.key)) and unit.kind == "subroutine" and unit.name in calls:
            invoke, first = unit.name, statement.first
        elif invoke and statement.key == f"endsubroutine{invoke}":
            lines[first : statement.last + 1] = [calls[invoke]] * (statement.last + 1 - first)
            invoke = ""
    return tuple(lines)


def _only_wrapped(preprocessed: str, statements: list[Written]) -> bool:
    return [each.key for each in written_statements(preprocessed)] == [each.key for each in statements]


def _map_copy(preprocessed: str, text: str) -> tuple[int, ...]:
    """For a file that PSyclone copied, at most wrapping its long lines."""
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
