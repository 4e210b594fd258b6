"""Parsing of simple statements, which contain no other statements."""

import re

from psybuild.fortran.expression_parser import parse_arguments, parse_expression, parse_reference
from psybuild.fortran.expressions import Expr, Keyword, Op, Ref, named, value_of
from psybuild.fortran.keywords import kind_of
from psybuild.fortran.statements import ENTRY, UNMODELLED, Action, Assign, Body, Call, If, Jump
from psybuild.fortran.text import Malformed, bracketed, mask_brackets, split

_RESULTS = {"iostat", "iomsg", "size", "newunit", "stat", "errmsg"}
_BRANCHES = {"err", "end", "eor"}


def parse_action(line: int, text: str) -> Body:
    kind = kind_of(text)
    if kind == "assignment":
        equals = mask_brackets(text).index("=")
        pointer = text[equals + 1] == ">"
        return (Assign(line, parse_reference(text[:equals]), parse_expression(text[equals + 1 + pointer :]), pointer),)
    if kind == "call":
        labels = re.findall(r"[(,][*&](\d+)", text)
        return (Call(line, parse_reference(text[4:])), *branches(line, labels))
    if kind == "jump":
        return _jump(line, text)
    if kind in ("transfer", "file"):
        return _input_output(line, text)
    if kind == "allocation":
        return (_allocation(line, text),)
    if not kind:
        raise Malformed("it is not a Fortran statement")
    return () if kind == "continue" else (Action(line, ENTRY if kind == "entry" else UNMODELLED),)


def branches(line: int, labels: list[str], *depends_on: Expr) -> Body:
    """A conditional jump to each label, on an unknown condition that reads `depends_on`."""
    return tuple(If(line, Op("?", depends_on), (Jump(line, "goto", str(int(label))),)) for label in labels)


def _jump(line: int, text: str) -> Body:
    if text.startswith("goto("):
        labels, index = bracketed(text)
        return branches(
            line, [label for label in split(labels) if label.isdigit()], parse_expression(index.lstrip(","))
        )
    if text.startswith("goto"):
        if not text[4:].isdigit():
            raise Malformed("this goto has no label")
        return (Jump(line, "goto", str(int(text[4:]))),)
    for kind in ("exit", "cycle"):
        if text.startswith(kind):
            return (Jump(line, kind, text[len(kind) :]),)
    return (Jump(line, "return") if text.startswith("return") else Jump(line, "stop", text),)


def _input_output(line: int, text: str) -> Body:
    keyword = re.split(r"(?<=^print)|(?<=^read)|(?<=^rewind)|(?<=^backspace)|(?<=^endfile)|(?<=^flush)|\(", text)[0]
    rest = text[len(keyword) :]
    counters: list[str] = []
    if rest.startswith("(") and keyword != "print":
        inside, rest = bracketed(rest)
        controls, items = parse_arguments(inside), parse_arguments(rest.lstrip(","), counters)
    else:
        everything = parse_arguments(rest, counters)
        controls, items = everything[:1], everything[1:]
        controls = (Op("?", ()), *controls) if keyword in ("print", "read") else controls
    reads: list[Expr] = []
    writes = [named(counter) for counter in counters]
    labels, unit, form = [], None, None
    for position, control in enumerate(controls):
        name = control.name if isinstance(control, Keyword) else ("unit", "fmt", "")[min(position, 2)]
        value = value_of(control)
        if name in _BRANCHES:
            labels.append(getattr(value, "text", "0"))
        elif isinstance(value, Ref) and (name in _RESULTS or (keyword == "inquire" and name not in ("unit", "file"))):
            writes.append(value)
        elif keyword in ("read", "write") and name == "unit":
            unit = value
        elif name in ("fmt", "nml"):
            form = value
        elif name == "asynchronous" and keyword != "open":
            return (Action(line, UNMODELLED),)
        else:
            reads.append(value)
    for item in items:
        if keyword != "read":
            reads.append(item)
        else:
            _input_item(item, reads, writes)
    return (Action(line, keyword, tuple(reads), tuple(writes), unit, form, tuple(counters)), *branches(line, labels))


def _input_item(item: Expr, reads: list[Expr], writes: list[Ref]) -> None:
    if isinstance(item, Ref):
        writes.append(item)
    elif isinstance(item, Op):
        reads += item.operands[1:] if item.op == "implied do" else ()
        for inner in item.operands[:1] if item.op == "implied do" else item.operands:
            _input_item(inner, reads, writes)


def _allocation(line: int, text: str) -> Action:
    reads: list[Expr] = []
    objects: list[Ref] = []
    statuses: list[Ref] = []
    for item in parse_arguments((split(bracketed(text)[0], "::") or [""])[-1]):
        if isinstance(item, Ref):
            objects.append(item)
        elif isinstance(item, Keyword) and item.name in _RESULTS and isinstance(item.value, Ref):
            statuses.append(item.value)
        else:
            reads.append(item)
    return Action(line, text[: text.index("(")], tuple(reads), (*objects, *statuses), statuses=len(statuses))
