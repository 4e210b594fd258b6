"""The fingerprints by which the gate knows a loop in another report.

Stored baselines hold them, so what they are taken of is part of the report's format and must never change.
"""

import hashlib
import re
from collections.abc import Container

from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import mask_brackets
from psybuild.fortran.parsing import lenient
from psybuild.report.code.loop import Loop
from psybuild.report.code.loop_forest import LoopForest
from psybuild.report.code.statements import is_code, may_become_loop
from psybuild.report.model import MOST_WRITES, Identity

_LITERAL = re.compile(r"""'[^']*'|"[^"]*\"""")


def without_literals(line: Line) -> str:
    """A statement as it was written, on one line, with its character literals emptied."""
    return " ".join(_LITERAL.sub("''", line.source.text).split())


def of_loop(forest: LoopForest, loop: Loop) -> Identity:
    body = forest.body(loop)
    texts = [_normalised(line) for line in body]
    writes = {_assigned(line) or lenient.callee(line.text) for line in body} - {""}
    statements = []
    for index in range(loop.start, loop.stop + 1):
        is_own = forest.loops.get(index, forest.innermost(index)) is loop
        if is_own and (entry := _statement(forest.statements[index], loop)):
            statements.append(entry)
    return Identity(
        _digest(texts[0]), _digest("\n".join(texts)), tuple(sorted(writes)[:MOST_WRITES]), tuple(statements)
    )


def of_kernel(invoke: Line, kernel: str, occurrence: int) -> Identity:
    return Identity(kernel, _digest(f"{_normalised(invoke)} {kernel} {occurrence}"), (kernel,))


def of_latent_loops(forest: LoopForest, listed: Container[int]) -> tuple[str, ...]:
    """The digests of the statements that another script or compiler may make a loop of, and this build did not."""
    digests = set()
    for index, line in enumerate(forest.statements):
        if index not in listed and is_code(line) and may_become_loop(line, forest.scope(index)):
            digests.add(_digest(_normalised(line)))
    return tuple(sorted(digests))


def _statement(line: Line, loop: Loop) -> str:
    """An entry of `Identity.statements`. A scalar target is left unnamed, as unrelated loops reuse the same scalars."""
    mask, target = lenient.assignment(line.text)
    is_array = "(" in mask + target or loop.kind == "array"
    name = _assigned(line) if is_array else lenient.callee(line.text)
    return f"{name}:{_digest(_normalised(line))[:8]}" if target or name else ""


def _assigned(line: Line) -> str:
    """All that stands left of the `=`, without its brackets: `t%x` for `t(i)%x(:)`, and `wherea` for `where (m) a`."""
    left = "".join(lenient.assignment(line.text))
    return mask_brackets(left).replace(" ", "").replace("()", "")


def _normalised(line: Line) -> str:
    return without_literals(line).replace(" ", "").lower().lstrip("0123456789")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
