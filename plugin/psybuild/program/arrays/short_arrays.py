"""Finds the arrays whose own routine evidently uses more of their last dimension than a formula declares."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Range, references, replace_names
from psybuild.fortran.lexing.text import split
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program.expressions.values import Values
from psybuild.program.scopes.names import Scope


def is_used_past_its_end(array: Symbol, scope: Scope) -> bool:
    last = split(array.shape[-1], ":")[-1]
    if not last or last == ".." or not scope.unit.is_routine:
        return False
    if "last subscripts" not in scope.known:
        found: dict[str, set[Expr]] = {}
        _add_last_subscripts(scope.unit.body, {}, found)
        scope.known["last subscripts"] = found
    if ("short", array.name) not in scope.known:
        declared = parse_expression(last)
        reached = scope.known["last subscripts"].get(array.name, ())
        scope.known["short", array.name] = any(_exceeds(each, declared, scope) for each in reached)
    return bool(scope.known["short", array.name])


def _add_last_subscripts(body: s.Body, ends: dict[str, Expr], found: dict[str, set[Expr]]) -> None:
    """Each array's last subscripts, in the last iterations of their loops. Those under a test may not get that far."""
    for x in body:
        for ref in references(*s.expressions(x)):
            if ref.parts[0].args:
                last = ref.parts[0].args[-1]
                if highest := last.upper if isinstance(last, Range) else last:
                    found.setdefault(ref.name, set()).add(replace_names(highest, ends))
        if isinstance(x, s.Do) and x.variable:
            _add_last_subscripts(x.body, ends | {x.variable: x.upper}, found)
        elif not isinstance(x, s.If) or not ends:
            _add_last_subscripts(s.nested(x), ends, found)


def _exceeds(subscript: Expr, declared: Expr, scope: Scope) -> bool:
    values = Values(scope, whole=False)
    reached = values.of(subscript, scope)
    end = values.of(declared, scope)
    if reached and end and (gap := reached.above(end)) is not None:
        return gap > 0
    return isinstance(subscript, Op) and subscript.op == "*" and declared in subscript.operands
