"""Puts a routine in a normal form, with no directives, so that mere reformatting leaves no difference."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Context, Decimal

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import (
    ONE,
    Expr,
    Literal,
    Op,
    Part,
    Range,
    Ref,
    map_children,
    named,
    references,
    replace_names,
)
from psybuild.fortran.lexing.source import reading
from psybuild.fortran.lexing.text import split
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program import intrinsics
from psybuild.program.dataflow.steadiness import is_steady
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.formulas import expand_statement_function, own_statement_functions
from psybuild.program.scopes.names import Scope, Variable
from psybuild.verify.meaning.brackets import without_idle_brackets
from psybuild.verify.meaning.version import Version

_COMPARISON = re.compile(r"\w*psyclone_(internal_)?cmp\w*")  # what PSyclone writes for `==` of unknown types


def normal_body(version: Version, scope: Scope) -> s.Body:
    if scope not in version.bodies:
        version.bodies[scope] = normal_form(version, scope, scope.unit.body)
    return version.bodies[scope]


def normal_form(version: Version, scope: Scope, body: s.Body) -> s.Body:
    form = _Form(version, scope, {jump.target for jump in s.walk(body) if isinstance(jump, s.Jump)})
    body = form.body(body[len(own_statement_functions(scope)) :])
    return _fold_returns(body[:-1] if body and _is_return(body[-1]) else body)


def _is_return(statement: s.Statement) -> bool:
    return isinstance(statement, s.Jump) and statement.kind == "return"


def _without_kind(bound: Expr) -> Expr:
    """Drop the kind from a literal loop bound, as bounds are converted to the kind of the loop's variable."""
    is_integer = isinstance(bound, Literal) and bound.type == "integer"
    return Literal(bound.text.partition("_")[0], "integer") if is_integer and isinstance(bound, Literal) else bound


def _fold_returns(body: s.Body) -> s.Body:
    first = body[0] if body else None
    if isinstance(first, s.If) and not first.otherwise and len(first.then) == 1 and _is_return(first.then[0]):
        return (s.If(first.line, Op(".not.", (first.condition,)), _fold_returns(body[1:])),)
    return body


def normal_reference(ref: Ref, version: Version, scope: Scope) -> Ref:
    return _Form(version, scope, set()).reference(ref)


def normal_expression(expr: Expr) -> Expr:
    """The normal form of an expression, as far as that needs no declarations."""
    return _local(map_children(expr, normal_expression))


def _local(expr: Expr) -> Expr:
    """The normal form of one node, whose operands are in normal form already."""
    if isinstance(expr, Literal) and expr.type == "real":
        return _real_literal(expr.text)
    if isinstance(expr, Literal) and expr.text.startswith("z'"):  # its digits may be in either case
        digits = bytes.fromhex(expr.text.split("'")[1])
        return Literal(f"z'{digits.lower().hex()}'", expr.type)
    if isinstance(expr, Op):
        return _operation(expr)
    if isinstance(expr, Ref) and len(expr.parts) == 1 and expr.args:
        if _COMPARISON.fullmatch(expr.name):
            return Op("==", expr.args)
        return intrinsics.in_standard_order(expr)
    if isinstance(expr, Range) and expr.step == ONE:
        return Range(expr.lower, expr.upper)
    return expr


def _real_literal(text: str) -> Literal:
    number, _, kind = text.partition("_")
    decimal = re.sub("[dq]", "e", number)
    value = repr(float(decimal))
    exact = Decimal(decimal)
    if Decimal(value) != exact:  # more digits than a double holds
        value = f"{exact.normalize(Context(prec=200)):e}"
    if letter := re.sub("[^dq]", "", number):
        value = value.replace("e", letter) if "e" in value else f"{value}{letter}0"
    return Literal(f"{value}_{kind}" if kind else value, "real")


def _operation(expr: Op) -> Expr:
    left = expr.operands[0] if expr.operands else None
    if expr.op == "+" and left and len(expr.operands) == 1:
        return left
    if expr.op in ("*", "/") and isinstance(left, Op) and left.op == "-" and len(left.operands) == 1:
        unsigned = Op(expr.op, (left.operands[0], expr.operands[1]))
        return Op("-", (_operation(unsigned),))
    if expr.op == ".eqv.":
        return Op("==", expr.operands)
    return expr


class _Form:
    def __init__(self, version: Version, scope: Scope, targets: set[str]) -> None:
        self.version = version
        self.scope = scope
        self.targets = targets
        self.selector: Expr | None = None

    def body(self, body: s.Body) -> s.Body:
        return tuple(made for statement in body for made in self.statement(statement))

    def statement(self, statement: s.Statement) -> s.Body:
        if isinstance(statement, s.Construct):
            return self.body(statement.body)
        if isinstance(statement, s.Assign):
            return (
                replace(statement, target=self.reference(statement.target), value=self.expression(statement.value)),
            )
        if isinstance(statement, s.Call):
            *outer, last = self.reference(statement.callee, statement=True).parts
            callee = Ref((*outer, Part(last.name, last.args or None)))
            return (replace(statement, callee=callee),)
        if isinstance(statement, s.Action):
            return (self.action(statement),)
        if isinstance(statement, s.If):
            condition = self.expression(statement.condition)
            return (
                s.If(
                    statement.line,
                    condition,
                    self.body(statement.then),
                    self.body(statement.otherwise),
                    statement.where,
                ),
            )
        if isinstance(statement, s.Do):
            return (self.loop(statement),)
        if isinstance(statement, s.Block):
            return self.block(statement)
        if isinstance(statement, s.Label) and statement.label not in self.targets:
            return ()
        return (statement,)

    def action(self, action: s.Action) -> s.Action:
        written = self.allocation if action.keyword == "allocate" else self.reference
        writes = tuple(map(written, action.writes))
        form = action.format and self.expression(action.format)
        reads = tuple(map(self.expression, action.reads))
        return replace(action, reads=reads, writes=writes, format=form)

    def loop(self, loop: s.Do) -> s.Do:
        lower, upper, step = (_without_kind(self.expression(bound)) for bound in (loop.lower, loop.upper, loop.step))
        condition = loop.condition and self.expression(loop.condition)
        if condition == Literal(".true.", "logical"):
            condition = None
        name = loop.name if loop.name in self.targets else ""
        return s.Do(loop.line, loop.variable, self.body(loop.body), lower, upper, step, name, loop.kind, condition)

    def block(self, block: s.Block) -> s.Body:
        outer = self.scope
        selector = self.selector
        associations = tuple((name, self.expression(value)) for name, value in block.associations)
        self.selector = dict(associations).get(s.SELECTOR)
        tests = _tests(block.body) if self.selector else 0
        impure = self.version.impure(self.selector, outer) if self.selector and tests > 1 else []
        if not tests or not all(callee.maybe_data for callee in impure):
            self.selector = None
        elif impure:
            self.version.selectors.setdefault((outer.unit, impure[0].name), []).append(block.line)
        dissolves = self.selector is not None
        self.scope = outer if dissolves else outer.block(block)
        body = self.body(block.body)
        self.scope = outer
        self.selector = selector
        return body if dissolves else (replace(block, body=body, associations=associations),)

    def expression(self, expr: Expr) -> Expr:
        if not isinstance(expr, Ref):
            return _local(map_children(expr, self.expression))
        if expr.bare:
            return replace_names(expr, {s.SELECTOR: self.selector}) if self.selector else expr
        if expanded := expand_statement_function(expr, self.scope):
            return self.expression(expanded)
        made = self.reference(expr)
        shadowed = intrinsics.is_intrinsic(made.name) and not callee_of(made, self.scope)
        return made if shadowed else _local(made)

    def reference(self, ref: Ref, statement: bool = False) -> Ref:
        parts: list[Part] = []
        for part in without_idle_brackets(ref, self.scope, statement).parts:
            args = part.args and tuple(map(self.expression, part.args))
            if args and any(isinstance(arg, Range) for arg in args):
                array = Ref((*parts, Part(part.name)))
                args = tuple(self.section(array, n, a) if isinstance(a, Range) else a for n, a in enumerate(args))
            parts.append(Part(part.name, args))
        return Ref(tuple(parts))

    def allocation(self, ref: Ref) -> Ref:
        bounds = (self.expression(each if isinstance(each, Range) else Range(ONE, each)) for each in ref.args)
        return Ref((*self.reference(ref).parts[:-1], Part(ref.parts[-1].name, tuple(bounds) or None)))

    def section(self, array: Ref, dimension: int, section: Range) -> Range:
        """The section with each bound left out that equals the array's own."""
        which = Literal(str(dimension + 1), "integer")
        lowers: list[Expr] = [named("lbound", array, which)]
        uppers: list[Expr] = [named("ubound", array, which)]
        found = self.scope.lookup(array.name) if array.bare else None
        if isinstance(found, Variable) and found.symbol.shape[dimension:] and not found.has("allocatable", "pointer"):
            *lower, upper = split(found.symbol.shape[dimension], ":")
            lowers += self.steady_bound(lower[0] if lower and lower[0] else "1", found)
            uppers += self.steady_bound(upper, found)
        first = None if section.lower in lowers else section.lower
        last = None if section.upper in uppers else section.upper
        return Range(first, last, section.step)

    def steady_bound(self, text: str, array: Variable) -> Iterator[Expr]:
        """Yield a declared bound, if it is explicit and still has the value that it had on entry."""
        if text in ("", "*", ".."):
            return
        with reading(array.symbol.line):
            bound = normal_expression(parse_expression(text))
        if is_steady(bound, array.scope, self.scope):
            yield bound


def _tests(chain: s.Body) -> int:
    """How often a chain of cases mentions its selector."""
    count = 0
    while len(chain) == 1 and isinstance(chain[0], s.If):
        count += sum(ref.name == s.SELECTOR for ref in references(chain[0].condition))
        chain = chain[0].otherwise
    return count
