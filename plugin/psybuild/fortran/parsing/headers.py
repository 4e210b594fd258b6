"""The opening lines of loops, `associate` and `case`."""

from dataclasses import replace
from functools import reduce

from psybuild.fortran.expressions import ONE, Expr, Keyword, Op, Range, named
from psybuild.fortran.lexing import limits
from psybuild.fortran.lexing.text import Malformed, after_type, bracketed, check_operators, mask_brackets, split
from psybuild.fortran.parsing.expression_parser import parse_arguments, parse_expression
from psybuild.fortran.statements import SELECTOR, Body, Do, If


def loop(line: int, header: str, body: Body, name: str) -> Do:
    if "=" not in mask_brackets(header):
        condition = parse_expression(bracketed(header)[0]) if header else None
        return Do(line, "", body, name=name, condition=condition)
    variable, _, control = header.partition("=")
    bounds = [parse_expression(bound) for bound in split(control)]
    if len(bounds) not in (2, 3):
        raise Malformed("a do loop takes two bounds and a step")
    step = bounds[2] if len(bounds) == 3 else ONE
    return Do(line, variable, body, bounds[0], bounds[1], step, name)


def concurrent(line: int, header: str, body: Body, kind: str, name: str = "") -> Do:
    """Parse `do concurrent` or `forall` as a nest of loops, the first index outermost, around an `if` for the mask."""
    items = parse_arguments(after_type(bracketed(header)[0]))
    limits.LOOPS.check(len(items), line)
    for item in reversed(items):
        if not isinstance(item, Keyword):
            body = (If(line, item, body),)
        elif isinstance(item.value, Range) and item.value.lower and item.value.upper:
            step = item.value.step or ONE
            body = (Do(line, item.name, body, item.value.lower, item.value.upper, step, name, kind),)
            name = ""  # `cycle` goes on with the innermost index
    if len(body) != 1 or not isinstance(body[0], Do):
        raise Malformed(f"'{kind}' has no index range")
    return replace(body[0], locality=bracketed(header)[1])


def associations(text: str) -> tuple[tuple[str, Expr], ...]:
    pairs = (item.partition("=>") for item in split(text))
    return tuple((name, _selector(value)) for name, _, value in pairs)


def _selector(text: str) -> Expr:
    """Parse a selector. As with an actual argument, `(x)` is a value and not the variable."""
    found = parse_arguments(text)
    if len(found) != 1:
        raise Malformed("an expression is missing")
    return found[0]


def case_condition(text: str) -> Expr | None:
    """The test that selects a case; None for the default."""
    if "(" not in text:
        return None
    if not text.startswith("case"):
        return Op("?", ())
    tests = [_matches(value) for value in parse_arguments(bracketed(text)[0])]
    if not tests:
        raise Malformed("the case has no value")
    check_operators(len(tests))
    return reduce(lambda left, right: Op(".or.", (left, right)), tests)


def _matches(value: Expr) -> Expr:
    if not isinstance(value, Range):
        return Op("==", (named(SELECTOR), value))
    ends = {">=": value.lower, "<=": value.upper}
    tests = tuple(Op(relation, (named(SELECTOR), end)) for relation, end in ends.items() if end)
    return tests[0] if len(tests) == 1 else Op(".and.", tests)
