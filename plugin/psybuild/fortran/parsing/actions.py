"""Parsing of simple statements, which contain no other statements."""

import re

from psybuild.fortran.expressions import Expr, Keyword, Op, Ref, named, value_of
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.text import Malformed, after_type, bracketed, mask_brackets, split
from psybuild.fortran.parsing.expression_parser import (
    lengths_in_type,
    parse_arguments,
    parse_expression,
    parse_reference,
)
from psybuild.fortran.statements import ENTRY, UNMODELLED, Action, Assign, Body, Call, If, Jump

_RESULTS = {"iostat", "iomsg", "size", "newunit", "stat", "errmsg"}
_BRANCHES = {"err", "end", "eor"}


def parse_action(line: int, text: str) -> Body:
    kind = kind_of(text)
    if kind == "assignment":
        equals = mask_brackets(text).index("=")
        pointer = text[equals + 1] == ">"
        value = text[equals + 2 :] if pointer else text[equals + 1 :]
        return (Assign(line, parse_reference(text[:equals]), parse_expression(value), pointer),)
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
    if kind == "continue":
        return ()
    return (Action(line, ENTRY if kind == "entry" else UNMODELLED),)


def branches(line: int, labels: list[str], *depends_on: Expr) -> Body:
    """A conditional jump to each label, on an unknown condition that reads `depends_on`."""
    return tuple(If(line, Op("?", depends_on), (Jump(line, "goto", str(int(label))),)) for label in labels)


def _jump(line: int, text: str) -> Body:
    if text.startswith("goto("):
        listed, index = bracketed(text)
        labels = [label for label in split(listed) if label.isdigit()]
        return branches(line, labels, parse_expression(index.lstrip(",")))
    if text.startswith("goto"):
        if not text[4:].isdigit():
            raise Malformed("this goto has no label")
        return (Jump(line, "goto", str(int(text[4:]))),)
    for kind in ("exit", "cycle"):
        if text.startswith(kind):
            return (Jump(line, kind, text[len(kind) :]),)
    if not text.startswith("return"):
        return (Jump(line, "stop", text),)
    alternate = text.removeprefix("return")
    if alternate and not alternate.isdigit():  # what chooses the alternate return is read
        return If(line, Op("?", (parse_expression(alternate),)), (Jump(line, "return"),)), Jump(line, "return")
    return (Jump(line, "return"),)


def _input_output(line: int, text: str) -> Body:
    keyword = re.split(r"(?<=^print)|(?<=^read)|(?<=^rewind)|(?<=^backspace)|(?<=^endfile)|(?<=^flush)|\(", text)[0]
    rest = text[len(keyword) :]
    counters: list[str] = []
    controls, items = _controls_and_items(keyword, rest, counters)
    reads: list[Expr] = []
    writes = [named(counter) for counter in counters]
    labels = []
    unit = form = None
    for position, control in enumerate(controls):
        name = control.name if isinstance(control, Keyword) else ("unit", "fmt", "")[min(position, 2)]
        value = value_of(control)
        if name in _BRANCHES:
            labels.append(getattr(value, "text", "0"))
        elif isinstance(value, Ref) and (
            name in _RESULTS or (keyword == "inquire" and name not in ("unit", "file", "id"))
        ):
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


def _controls_and_items(keyword: str, text: str, counters: list[str]) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    """The control list, starting with the unit, and the input or output list."""
    if text.startswith("(") and keyword != "print":
        inside, rest = bracketed(text)
        return parse_arguments(inside), parse_arguments(rest.lstrip(","), counters)
    everything = parse_arguments(text, counters)
    controls = everything[:1]
    if keyword in ("print", "read"):  # what comes first is the format, and the unit is the default one
        controls = (Op("?", ()), *controls)
    return controls, everything[1:]


def _input_item(item: Expr, reads: list[Expr], writes: list[Ref]) -> None:
    if isinstance(item, Ref):
        writes.append(item)
    elif isinstance(item, Op) and item.op == "implied do":
        body, *bounds = item.operands
        reads += bounds
        _input_item(body, reads, writes)
    elif isinstance(item, Op):
        for inner in item.operands:
            _input_item(inner, reads, writes)


def _allocation(line: int, text: str) -> Action:
    listed = bracketed(text)[0]
    items = after_type(listed)
    reads = list(lengths_in_type(listed.removesuffix(items)))
    objects: list[Ref] = []
    statuses: list[Ref] = []
    for item in parse_arguments(items):
        if isinstance(item, Ref):
            objects.append(item)
        elif isinstance(item, Keyword) and item.name in _RESULTS and isinstance(item.value, Ref):
            statuses.append(item.value)
        else:
            reads.append(item)
    return Action(line, text[: text.index("(")], tuple(reads), (*objects, *statuses), statuses=len(statuses))
