"""A form of statements in which it does not show how labels and constructs are named, or how a routine returns."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Literal, Op
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.rewriting import map_bodies
from psybuild.program.expressions.presence import outcome
from psybuild.verify.meaning.changes import header


def without_dead_branches(body: s.Body) -> s.Body:
    live: list[s.Statement] = []
    for x in body:
        is_taken = outcome(x.condition) if isinstance(x, s.If) and not x.where else None
        if isinstance(x, s.If) and is_taken is not None:
            live += without_dead_branches(x.then if is_taken else x.otherwise)
        else:
            live.append(map_bodies(x, without_dead_branches))
    return tuple(live)


def with_plain_endings(body: s.Body) -> s.Body:
    """A routine's statements, with each jump to their end as a `return`, and with as few of those as can be."""
    ends = set()
    while body and isinstance(last := body[-1], s.Label | s.Jump) and (isinstance(last, s.Label) or is_return(last)):
        ends.add(getattr(last, "label", ""))
        body = body[:-1]
    body = without_idle_labels(_with_returns(body, ends))
    for at, x in enumerate(body):
        if is_return(x) and not _has_labels(body[at:]):
            body = body[:at]
            break
    return _with_positive_conditions(body if _has_labels(body) else _structured(body))


def is_return(x: s.Statement) -> bool:
    return isinstance(x, s.Jump) and x.kind == "return"


def _has_labels(body: s.Body) -> bool:
    return any(isinstance(x, s.Label) for x in s.walk(body))


def _with_returns(body: s.Body, ends: set[str]) -> s.Body:
    made = []
    for x in body:
        leaves = isinstance(x, s.Jump) and x.kind == "goto" and x.target in ends
        made.append(s.Jump(x.line, "return") if leaves else map_bodies(x, lambda inner: _with_returns(inner, ends)))
    return tuple(made)


def _structured(body: s.Body) -> s.Body:
    """For statements after which the routine ends: what follows an `if` that returns becomes its `else`."""
    for at, x in enumerate(body):
        if is_return(x):
            return body[:at]
        rest = body[at + 1 :]
        if isinstance(x, s.If) and not x.where and (not rest or (x.then and is_return(x.then[-1]))):
            return (*body[:at], replace(x, then=_structured(x.then), otherwise=_structured(x.otherwise + rest)))
    return body


def _with_positive_conditions(body: s.Body) -> s.Body:
    made = []
    for x in body:
        while isinstance(x, s.If) and not x.where and isinstance(x.condition, Op) and x.condition.op == ".not.":
            x = s.If(x.line, x.condition.operands[0], x.otherwise, x.then)
        made.append(map_bodies(x, _with_positive_conditions))
    return tuple(made)


def without_idle_labels(body: s.Body) -> s.Body:
    """Without the labels that nothing jumps to."""
    targets = {x.target for x in s.walk(body) if isinstance(x, s.Jump) and x.kind == "goto"}

    def kept(statements: s.Body) -> s.Body:
        return tuple(map_bodies(x, kept) for x in statements if not isinstance(x, s.Label) or x.label in targets)

    return kept(body)


def numbered(body: s.Body, unit: Unit) -> s.Body:
    """With labels and construct names numbered in order, and each format in place of its label."""
    formats = {line.label: line.text for line in unit.specification if line.label}
    defined = (x.label if isinstance(x, s.Label) else getattr(x, "name", "") for x in s.walk(body))
    numbers = {name: f"#{at}" for at, name in enumerate(dict.fromkeys(filter(None, defined)))}
    return _renamed(body, numbers, formats)


def _renamed(body: s.Body, numbers: Mapping[str, str], formats: Mapping[str, str]) -> s.Body:
    renamed = []
    for x in body:
        if isinstance(x, s.Label):
            x = replace(x, label=numbers[x.label])
        elif isinstance(x, s.Jump) and x.kind != "stop":
            x = replace(x, target=numbers.get(x.target, x.target))
        elif isinstance(x, s.Do | s.Block) and x.name:
            x = replace(x, name=numbers[x.name])
        elif isinstance(x, s.Action) and isinstance(x.format, Literal) and x.format.type == "integer":
            x = replace(x, format=Literal(formats.get(x.format.text.lstrip("0"), x.format.text), "format"))
        renamed.append(map_bodies(x, lambda inner: _renamed(inner, numbers, formats)))
    return tuple(renamed)


def first_difference(expected: s.Body, found: s.Body) -> int:
    """The line of the first found statement that is not as expected; -1 if one is missing; 0 if all are the same."""
    for ours, theirs in zip_longest(expected, found):
        if theirs is None:
            return -1
        if ours is None or header(ours) != header(theirs):
            return theirs.line or -1
        for pair in zip(s.bodies(ours), s.bodies(theirs), strict=True):
            if line := first_difference(*pair):
                return theirs.line if line < 0 else line
    return 0
