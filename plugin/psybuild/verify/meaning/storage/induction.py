"""A closed induction variable: proves by induction that the closed form is the value that the variable has anyway.

The two assignments that the transformation adds then change nothing, and are added to the original too.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, Expr, Op, Ref, children, named
from psybuild.fortran.printer import show
from psybuild.program.integers.iterations import literal_step
from psybuild.program.scopes.constants import type_of_symbol
from psybuild.program.scopes.names import Scope, Variable
from psybuild.transform.storage import ClosedForm, Relocation
from psybuild.verify.meaning.normal import normal_expression
from psybuild.verify.meaning.proof.model import Guesses, Unsupported
from psybuild.verify.meaning.proof.values import Evaluator
from psybuild.verify.meaning.storage.loops import loops_around, statements_moved
from psybuild.verify.meaning.storage.routine import Routine, Unproven, names_in_expressions
from psybuild.verify.meaning.storage.variables import (
    check_invariant,
    declares,
    is_scalar_integer,
    new_local,
    plain_local,
)
from psybuild.verify.model.operators import operate, trip_count
from psybuild.verify.symbolic.terms import Term, extreme, multiply

_WIDE_KINDS = ("8", "16", "selected_int_kind(18)")


def add_closed_form(
    claim: ClosedForm, claims: Sequence[Relocation], old: Routine, new: Routine
) -> tuple[Routine, Routine]:
    variable = plain_local(claim.old, old)
    start = new_local(claim.new, old, new)
    if not (variable.scalar and start.scalar and variable.symbol.type == "integer"):
        raise Unproven(f"'{claim.old}' is not a scalar integer")
    own_kind = type_of_symbol(variable.symbol, old.scope)[1]
    kind = type_of_symbol(start.symbol, new.scope)[1]
    if start.symbol.type != "integer" or kind not in _WIDE_KINDS or (own_kind == "16" and kind != "16"):
        raise Unproven(f"'{claim.new}' is not an integer that is wide enough")
    closed = normal_expression(claim.value)
    replacements: dict[s.Statement, s.Body] = {}
    loops = loops_around(statements_moved(claim, claims, old, new), [claim.counter], old)
    for loop in loops:
        _check_loop(claim, loop, old)
        before = s.Assign(loop.line, named(claim.new), named(claim.old))
        first = s.Assign(loop.line, named(claim.old), closed)
        replacements[loop] = (before, replace(loop, body=(first, *loop.body)))
    return old.replacing(replacements).sharing(start.symbol), new.sharing(start.symbol)


def _check_loop(claim: ClosedForm, loop: s.Do, old: Routine) -> None:
    step = literal_step(loop)
    if loop.kind != "do" or not step or any(isinstance(x, s.Jump | s.Label) for x in s.walk(loop.body)):
        raise Unproven("its loop has a jump, or a step that is not a literal")
    scope = old.scope_of(loop)
    induction = _Induction(claim, loop, old, scope)
    try:
        increment = induction.increment_of(loop.body)
        lower = induction.invariant(loop.lower)
        passed = induction.fresh("iteration")
        start = induction.fresh("start")
        counters = (lower, lower + passed.scaled(step), lower + passed.scaled(step) + step)
        first, this, following = (induction.closed_form(start, counter) for counter in counters)
    except Unsupported:
        raise Unproven(f"the steps of '{claim.old}' or its closed form cannot be analysed") from None
    if first != start or following - this != increment:
        raise Unproven(f"{show(claim.value)} is not the value that '{claim.old}' has when an iteration starts")


class _Induction(Evaluator):
    def __init__(self, claim: ClosedForm, loop: s.Do, old: Routine, scope: Scope) -> None:
        super().__init__(replace(old.version, adds_counters=True), scope, Guesses())
        self.claim = claim
        self.loop = loop
        self.old = old
        self.variable: Variable = plain_local(claim.old, old)
        self.evaluated = set(_subexpressions(x for each in s.walk((loop,)) for x in s.expressions(each)))

    def invariant(self, expr: Expr) -> Term:
        """The value of an integer that is the same in all iterations, and that can be evaluated in any of them."""
        if self.loop.variable in names_in_expressions([expr]) or not is_scalar_integer(expr, self.scope):
            raise Unproven(f"{show(expr)} is not an integer that is the same in every iteration")
        check_invariant([expr], self.loop, self.old)
        self.risks = []
        value = self.integer(expr)
        if self.risks and expr != self.loop.lower:
            raise Unproven(f"the closed form needs {self.risks[0].what} where the original may not")
        return value

    def increment_of(self, body: s.Body) -> Term:
        """What the statements add to the variable."""
        total = Term()
        name = self.variable.name
        for statement in body:
            if not any(
                variable is self.variable for variable, _ in self.version.effects((statement,), self.scope).writes
            ):
                continue
            if isinstance(statement, s.Assign) and statement.target == named(name):
                total += self._added_by(statement.value)
            elif (
                isinstance(statement, s.Do)
                and statement.kind == "do"
                and literal_step(statement)
                and not declares(statement, name)
            ):
                lower = self.invariant(statement.lower)
                upper = self.invariant(statement.upper)
                trips = extreme("max", trip_count(lower, upper, Term(literal_step(statement))), Term())
                total += multiply(self.increment_of(statement.body), trips)
            else:
                raise Unproven(f"'{name}' is not stepped by the same amount in every iteration")
        return total

    def _added_by(self, value: Expr) -> Term:
        """What a sum such as `k + 2`, `n + k` or `k - m + 1` adds to the variable."""
        if value == named(self.variable.name):
            return Term()
        if isinstance(value, Op) and value.op in ("+", "-") and len(value.operands) == 2:
            left, right = value.operands
            if self.variable.name in names_in_expressions([left]):
                return self._added_by(left) + self.invariant(right).scaled(1 if value.op == "+" else -1)
            if value.op == "+":
                return self.invariant(left) + self._added_by(right)
        raise Unproven(f"'{self.variable.name}' is set to something other than itself plus a step")

    def closed_form(self, start: Term, counter: Term) -> Term:
        """The closed form's value. Its arithmetic must be wide, as `2 * (i - 1)` can overflow where `k` does not."""
        widest = named("kind", named(self.claim.new))

        def wide(expr: Expr) -> Term:
            if expr == named(self.claim.new):
                return start
            if isinstance(expr, Ref) and self._is_intrinsic(expr, "int") and expr.args[1:] == (widest,):
                return counter if expr.args[0] == named(self.loop.variable) else self._narrow(expr.args[0])
            if isinstance(expr, Ref) and self._is_intrinsic(expr, "max") and len(expr.args) == 2:
                return extreme("max", *map(wide, expr.args))
            if not isinstance(expr, Op) or expr.op not in ("+", "-", "*", "/"):
                raise Unproven(f"the closed form may overflow, as {show(expr)} is not converted to a wide integer")
            is_wide = [self.claim.new in names_in_expressions([each]) for each in expr.operands]
            if not any(is_wide):
                raise Unproven(f"the closed form may overflow, as {show(expr)} is not computed in a wide integer")
            values = [wide(x) if flag else narrow(x) for x, flag in zip(expr.operands, is_wide, strict=True)]
            if expr.op == "/" and (values[1].terms or not values[1].constant):
                raise Unproven("the closed form divides by a value that may be zero")
            return operate(expr.op, values)

        def narrow(expr: Expr) -> Term:
            return counter if expr == named(self.loop.variable) else self._narrow(expr)

        return wide(self.claim.value)

    def _narrow(self, expr: Expr) -> Term:
        """The value of an operand in its own kind, which cannot overflow if the original has the same operation."""
        if isinstance(expr, Op) and expr.op == BRACKETS:
            expr = expr.operands[0]
        if children(expr) and normal_expression(expr) not in self.evaluated:
            raise Unproven(f"the closed form may overflow, as {show(expr)} is not computed in a wide integer")
        return self.invariant(normal_expression(expr))

    def _is_intrinsic(self, ref: Ref, name: str) -> bool:
        calls = [ref, named("kind", named(self.variable.name))]
        callees = [self.version.callee(each, self.scope) for each in calls]
        return ref.name == name and all(callee and callee.library for callee in callees)


def _subexpressions(exprs: Iterable[Expr]) -> Iterator[Expr]:
    for expr in exprs:
        yield expr
        yield from _subexpressions(children(expr))
