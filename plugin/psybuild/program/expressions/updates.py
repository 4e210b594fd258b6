"""Recognise accumulations, the statements whose iterations may run in any order."""

from psybuild.fortran.expressions import Expr, Op, Ref, children, references, value_of
from psybuild.fortran.statements import Assign, If
from psybuild.program import intrinsics

_OPERATORS = {
    "+": "+",
    "-": "+",
    "*": "*",
    "/": "*",
    ".and.": ".and.",
    ".or.": ".or.",
    ".eqv.": ".eqv.",
    ".neqv.": ".neqv.",
}


def accumulation(statement: Assign) -> str:
    """The operator of `s = s op x`, in any order and grouping that keeps its meaning; otherwise ""."""
    target = statement.target
    if sum(_same_variable(ref, target) for ref in references(statement.value)) != 1:
        return ""
    operator, _ = _operands(statement.value)
    return operator if operator and _reaches(statement.value, target, operator) else ""


def _same_variable(left: Ref, right: Ref) -> bool:
    return left.name == right.name and [part.name for part in left.parts] == [part.name for part in right.parts]


def _operands(expr: Expr) -> tuple[str, tuple[Expr, ...]]:
    """The operator, and the operands in which the accumulator may stand."""
    if isinstance(expr, Op) and len(expr.operands) == 2:
        return _OPERATORS.get(expr.op, ""), expr.operands[:1] if expr.op in ("-", "/") else expr.operands
    if isinstance(expr, Ref) and len(expr.parts) == 1:
        operator = intrinsics.generic_name(expr.name) if expr.name in intrinsics.ASSOCIATIVE else ""
        return operator, expr.args
    return "", ()


def _reaches(expr: Expr, target: Ref, operator: str) -> bool:
    found, operands = _operands(expr)
    return expr == target or (found == operator and any(_reaches(operand, target, operator) for operand in operands))


def terms_of(value: Expr, target: Ref) -> list[Expr]:
    """What an accumulation combines with its target. The value may have been parsed with its brackets kept."""
    if value == target:
        return []
    if target not in references(value):
        return [value]
    return [term for child in children(value) for term in terms_of(value_of(child), target)]


def conditional_extreme(statement: If) -> tuple[Assign, str] | None:
    """Recognise `if (x > s) s = x` and its like, and return the assignment with "max" or "min"."""
    tests = [statement.condition]
    inner = statement.then[0] if len(statement.then) == 1 else None
    if statement.otherwise or statement.where or not isinstance(inner, Assign):
        return None
    if sum(_same_variable(ref, inner.target) for ref in references(statement.condition, inner.value)) != 1:
        return None
    while tests:
        test = tests.pop()
        if isinstance(test, Op) and test.op == ".and.":
            tests += test.operands
        elif isinstance(test, Op) and test.op in ("<", "<=", ">", ">="):
            larger, smaller = test.operands if test.op[0] == ">" else test.operands[::-1]
            if {inner.target, inner.value} == {larger, smaller}:
                return inner, "max" if inner.target == smaller else "min"
    return None
