"""Expressions for the iterations of a counted loop whose step is a literal."""

from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Literal, Op


class LastIteration(NamedTuple):
    exists: Expr  # the condition that the loop has an iteration at all
    value: Expr  # of the loop's variable


def literal_step(loop: s.Do) -> int:
    """The loop's step, or zero if it is not a literal."""
    step = loop.step
    sign = 1
    if isinstance(step, Op) and step.op == "-" and len(step.operands) == 1:
        step = step.operands[0]
        sign = -1
    if not (loop.variable and isinstance(step, Literal) and step.text.isdigit()):
        return 0
    return sign * int(step.text)


def last_iteration(loop: s.Do) -> LastIteration | None:
    step = literal_step(loop)
    if not step:
        return None
    exists = Op(">=" if step > 0 else "<=", (loop.upper, loop.lower))
    if abs(step) == 1:
        return LastIteration(exists, loop.upper)
    stride = Literal(str(abs(step)), "integer")
    strides = Op("/", (Op("-", (loop.upper, loop.lower)), stride))
    return LastIteration(exists, Op("+", (loop.lower, Op("*", (strides, stride)))))
