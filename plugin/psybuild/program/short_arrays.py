"""Finds the arrays whose own routine evidently uses more of their last dimension than a formula declares."""

from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.declarations import Symbol
from psybuild.fortran.expression_parser import parse_expression
from psybuild.fortran.expressions import Expr, Op, Range, references, replace_names
from psybuild.fortran.text import split
from psybuild.program.names import Scope
from psybuild.program.values import Values


def is_used_past_its_end(array: Symbol, scope: Scope) -> bool:
    last = split(array.shape[-1], ":")[-1]
    if not last or last == ".." or not scope.unit.is_routine:
        return False
    if ("short", array.name) not in scope.known:
        declared, reached = parse_expression(last), set(_last_subscripts(array.name, scope.unit.body, {}))
        scope.known["short", array.name] = any(_exceeds(each, declared, scope) for each in reached)
    return bool(scope.known["short", array.name])


def _last_subscripts(name: str, body: s.Body, ends: dict[str, Expr]) -> Iterator[Expr]:
    """The array's last subscripts, in the last iterations of their loops. Those under a test may not get that far."""
    for x in body:
        for ref in references(*s.expressions(x)):
            if ref.name == name and ref.parts[0].args:
                last = ref.parts[0].args[-1]
                if highest := last.upper if isinstance(last, Range) else last:
                    yield replace_names(highest, ends)
        if isinstance(x, s.Do) and x.variable:
            yield from _last_subscripts(name, x.body, ends | {x.variable: x.upper})
        elif not isinstance(x, s.If) or not ends:
            yield from _last_subscripts(name, s.nested(x), ends)


def _exceeds(subscript: Expr, declared: Expr, scope: Scope) -> bool:
    values = Values(scope, whole=False)
    reached, end = values.of(subscript, scope), values.of(declared, scope)
    if reached and end and (gap := reached.above(end)) is not None:
        return gap > 0
    return isinstance(subscript, Op) and subscript.op == "*" and declared in subscript.operands
