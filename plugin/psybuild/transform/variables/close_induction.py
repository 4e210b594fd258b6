"""Closes an induction variable: each iteration computes its value afresh, so that it can be private to a thread.

do i = 1, n                    k_start = k
  a(k) = b(i)                  do i = 1, n
  k = k + 2            ->        k = k_start + (int(i,kind(k_start)) - 1)*2
end do                           a(k) = b(i)
                                 k = k + 2
                               end do

The steps stay, so `k` has its old value at every statement and after the loop. The closed form is computed in 64 bits.
"""

from collections.abc import Iterator
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, ZERO, Expr, Literal, Op, named, references
from psybuild.fortran.printer import printed
from psybuild.program.integers.iterations import literal_step
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.transform.edit import Edit
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source
from psybuild.transform.storage import ClosedForm
from psybuild.transform.variables.relocation import counted, local_of


class _Step(NamedTuple):
    sign: str  # "+" or "-"
    amount: Expr
    loops: tuple[s.Do, ...]  # the inner loops that repeat it


def close_induction(source: Source, loop: Loop, name: str) -> Edit:
    statement = counted(loop)
    variable = local_of(loop, name)
    steps = list(_steps(statement.body, name, ())) if variable.scalar and variable.symbol.type == "integer" else []
    if not steps:
        raise Refusal(f"{name} is not an integer that the loop steps", loop.first)
    needed = ["int", "kind", "selected_int_kind"]
    if any(step.loops for step in steps):
        needed.append("max")
    if hidden := next((each for each in needed if not means_intrinsic(each, loop.scope)), None):
        raise Refusal(f"the name {hidden} may not mean the intrinsic here", loop.first)

    start = source.names.fresh(loop.routine, f"{name}_start")
    value = _closed_form(statement, start, steps)

    edit = Edit(source)
    edit.add_variables(loop.routine, "integer(selected_int_kind(18))", [start])
    edit.before(loop.top, *source.code(loop.first, f"{start} = {name}"))
    edit.after(loop.head, *source.code(loop.first, f"  {name} = {printed(value)}"))
    edit.storage.append(ClosedForm(loop.routine.unit.path, name, start, statement.variable, value))
    return edit


def _steps(body: s.Body, name: str, loops: tuple[s.Do, ...]) -> Iterator[_Step]:
    for statement in body:
        if isinstance(statement, s.Assign) and statement.target == named(name):
            yield from (_Step(sign, amount, loops) for sign, amount in _terms(statement.value, name, statement.line))
        elif isinstance(statement, s.Do) and literal_step(statement):
            yield from _steps(statement.body, name, (*loops, statement))
        elif any(isinstance(inner, s.Assign) and inner.target == named(name) for inner in s.walk((statement,))):
            raise Refusal(f"{name} is not stepped in every iteration", statement.line)


def _closed_form(loop: s.Do, start: str, steps: list[_Step]) -> Expr:
    """The variable's value as an iteration begins: its start, plus each step as many times as it has run."""
    value: Expr = named(start)
    for step in steps:
        total = _iterations_before(loop, start)
        for inner in step.loops:
            total = Op("*", (total, _trip_count(inner, start)))
        if step.amount != ONE:
            total = Op("*", (total, step.amount))
        value = Op(step.sign, (value, total))
    return value


def _terms(value: Expr, name: str, line: int) -> list[tuple[str, Expr]]:
    """What a sum such as `k + 2`, `n + k` or `k - m + 1` adds to the variable, each term with its sign."""
    if value == named(name):
        return []
    if isinstance(value, Op) and value.op in ("+", "-") and len(value.operands) == 2:
        left, right = value.operands
        in_left = any(ref.name == name for ref in references(left))
        in_right = any(ref.name == name for ref in references(right))
        if in_left and not in_right:
            return [*_terms(left, name, line), (value.op, right)]
        if in_right and not in_left and value.op == "+":
            return [("+", left), *_terms(right, name, line)]
    raise Refusal(f"{name} is set to something other than itself plus a step", line)


def _iterations_before(loop: s.Do, start: str) -> Expr:
    counter = _wide(named(loop.variable), start)
    return _in_strides(Op("-", (counter, loop.lower) if literal_step(loop) > 0 else (loop.lower, counter)), loop)


def _trip_count(loop: s.Do, start: str) -> Expr:
    low, high = (loop.lower, loop.upper) if literal_step(loop) > 0 else (loop.upper, loop.lower)
    length = _wide(high, start)
    if low != _stride(loop):
        length = Op("+", (Op("-", (length, low)), _stride(loop)))
    return named("max", _in_strides(length, loop), _wide(ZERO, start))


def _stride(loop: s.Do) -> Expr:
    return Literal(str(abs(literal_step(loop))), "integer")


def _in_strides(distance: Expr, loop: s.Do) -> Expr:
    return distance if _stride(loop) == ONE else Op("/", (distance, _stride(loop)))


def _wide(expr: Expr, start: str) -> Expr:
    return named("int", expr, named("kind", named(start)))
