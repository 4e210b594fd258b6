"""Checks that some lines of a caller do what one call did."""

import re
from collections.abc import Callable
from dataclasses import replace

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import (
    BRACKETS,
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
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import NAME
from psybuild.fortran.parsing.declarations import character_length
from psybuild.fortran.parsing.expression_parser import parse_arguments
from psybuild.fortran.parsing.parser import parse_body
from psybuild.fortran.rewriting import map_all_expressions, map_bodies, map_expressions
from psybuild.program.array_bounds import declared_bounds
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.dataflow.steadiness import is_unchanged, keeps_constant
from psybuild.program.expressions.callees import callee_of, is_variable
from psybuild.program.expressions.presence import presence_of, with_presence
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summaries.statics import has_varying_length
from psybuild.transform.storage import Inlined
from psybuild.verify.meaning.details import details_of
from psybuild.verify.meaning.inlining import statements
from psybuild.verify.meaning.inlining.arrays import Elements
from psybuild.verify.meaning.inlining.association import check_association, check_is_a_value
from psybuild.verify.meaning.inlining.constant_errors import check_compiles
from psybuild.verify.meaning.inlining.constant_uses import check_new_constants
from psybuild.verify.meaning.inlining.constness import varying_extents
from psybuild.verify.meaning.inlining.meanings import same_type
from psybuild.verify.meaning.inlining.names import NameMap
from psybuild.verify.meaning.inlining.new_constants import NewConstants
from psybuild.verify.meaning.inlining.setting import check_setting
from psybuild.verify.meaning.inlining.subscripts import with_normal_subscripts
from psybuild.verify.meaning.storage.routine import Unproven
from psybuild.verify.meaning.version import Version

_STOP = re.compile(r"((?:error)?stop)(.*)")


class Region:
    def __init__(
        self, claim: Inlined, lines: list[Line], scope: Scope, old: Scope, is_added: Callable[[str], bool]
    ) -> None:
        """`scope` is the result's at these lines, and `old` that of the original's routine."""
        self._claim = claim
        self._lines = lines
        self._scope = scope
        called = callee_of(claim.call, scope, statement=True)
        if not called or called.abstract or len(called.specifics) != 1 or called.specifics[0].unit.interface_only:
            raise Unproven("it is not known which procedure is called")
        self._called = called
        callee = old.program.routine(called.specifics[0].key)  # as it was, since calls may be inlined into it too
        assert callee
        self._callee = callee
        self._actuals = called.actuals(callee, claim.call)
        self._claimed = dict(claim.names)
        self._copies, self._body, block = self._parts()
        self._names = NameMap(self._claimed, callee, scope, block, lambda x: is_added(x) and not old.find(x))
        self._effects = effects_of(self._body, self._names.scope)
        self._arrays: dict[str, Elements] = {}
        self._local_bounds = self._copied_bounds(block) if block else {}
        self.result = self._names.of(callee.unit.result) if callee.unit.result else ""

    def _parts(self) -> tuple[dict[str, Expr], s.Body, Scope | None]:
        """The copies by their names, the statements after them, and the scope of a `block` that holds all those."""
        try:
            body = parse_body(list(self._lines))
        except UsageError:
            raise Unproven("its lines are not whole statements") from None
        copies = body[: self._claim.copies]
        body = body[self._claim.copies :]
        values = {x.target.name: x.value for x in copies if isinstance(x, s.Assign) and x.target.bare and not x.pointer}
        if len(values) != self._claim.copies:
            raise Unproven("it does not start by copying values")
        if len(body) == 1 and isinstance(block := body[0], s.Block) and block.declarations:
            return values, block.body, self._scope.block(block)
        return values, body, None

    def _copied_bounds(self, block: Scope) -> dict[str, Expr]:
        """The copies that are bounds of the block's arrays. Each has the value that the bound would have there."""
        declared = block.declarations.symbols
        bounds = {bound for symbol in declared.values() for each in symbol.shape for bound in each.split(":")}
        found = {}
        for name, value in self._copies.items():
            is_hidden = any(ref.name in declared for ref in references(value))
            if name in bounds and name not in self._claimed.values() and not is_hidden:
                found[name] = value
        return found

    def check(self) -> None:
        callee = self._callee
        check_setting(callee, self._scope)
        check_association(self._claim.call, self._called, self._called.specifics[0], self._actuals, self._scope)
        self._check_copies()
        presence = presence_of(callee, self._actuals, self._scope)
        live = map_all_expressions(callee.unit.body, lambda expr: with_presence(expr, presence, callee))
        live = statements.with_plain_endings(statements.without_dead_branches(live))
        expected = self._statements(live)
        found = statements.with_plain_endings(statements.without_dead_branches(self._body))
        if any(map(statements.is_return, s.walk(self._body))):
            raise Unproven("a 'return' would leave the caller")
        if statements.first_difference(self._normal(expected, callee), self._normal(found, self._scope)):
            raise Unproven(f"its statements may not be those of '{callee.unit.name}'")
        self._check_details()
        check_compiles(self._body, self._names.scope)
        constants = NewConstants(callee, self._names.scope, self._translated)
        check_new_constants(live, expected, constants)
        for ours, theirs in list(self._names.locals.items()):
            self._check_shape(ours, theirs, constants)

    def _normal(self, body: s.Body, scope: Scope) -> s.Body:
        body = statements.numbered(body, scope.unit)
        return _with_normal_subscripts(_with_stop_codes(body), self._names.scope)

    def _normal_expression(self, expr: Expr) -> Expr:
        return with_normal_subscripts(expr, self._names.scope)

    def _check_copies(self) -> None:
        """Each is a new variable. One that is not a dummy's is an integer, which holds a subscript or a bound."""
        dummies = {self._claimed[name]: name for name in self._actuals if name in self._claimed}
        if not dummies.keys() <= self._copies.keys():
            raise Unproven("the copy of an argument is never set")
        for name, value in self._copies.items():
            copy = self._names.new_variable(name)
            if copy.symbol.shape or copy.symbol.attributes or Version(set()).impure(value, self._scope):
                raise Unproven(f"'{name}' is not a plain copy")
            if name in dummies:
                self._check_copy_of_argument(dummies[name], copy, value)
            elif copy.symbol.kind != "selected_int_kind(18)" or name in self._claimed.values():
                raise Unproven(f"'{name}' may not hold every subscript")

    def _check_copy_of_argument(self, name: str, copy: Variable, value: Expr) -> None:
        dummy = self._callee.variable(name)
        actual = self._actuals[name]
        assert dummy
        check_is_a_value(dummy, actual, self._scope)
        symbol = dummy.symbol
        if symbol.type == "character" and character_length(symbol) == "*" and isinstance(actual, Literal):
            symbol = replace(symbol, kind=str(len(actual.text.split("'")[1]) // 2))
        is_alike = symbol.type != "type" and same_type(symbol, self._callee, copy.symbol, copy.scope)
        if symbol.shape or has_varying_length(symbol, self._callee) or not is_alike or value != _as_a_value(actual):
            raise Unproven(f"'{copy.name}' is not a copy of what '{name}' is given")

    def _on_entry(self, expr: Expr) -> Expr:
        """What holds, throughout the statements, the value that a subscript or a bound had before them."""
        if isinstance(expr, Range):
            return map_children(expr, self._on_entry)
        wanted = with_normal_subscripts(expr, self._scope, is_subscript=True)
        for name, value in self._copies.items():
            is_equal = with_normal_subscripts(value, self._scope, is_subscript=True) == wanted
            is_free = name not in self._claimed.values() and name not in self._local_bounds
            if is_equal and is_free and self._is_unchanged(named(name)):
                return named(name)
        if not self._is_unchanged(expr):
            raise Unproven("a subscript or a bound may change during the call")
        return expr

    def _is_unchanged(self, expr: Expr) -> bool:
        return is_unchanged(expr, self._effects, self._names.scope)

    def _expanded(self, expr: Expr) -> Expr:
        """An expression as it is on entry, with each copy's value in its place."""
        for name, value in reversed(self._copies.items()):
            expr = replace_names(expr, {name: value})
        return expr

    def _statements(self, body: s.Body) -> s.Body:
        return tuple(map(self._statement, body))

    def _statement(self, x: s.Statement) -> s.Statement:
        x = map_expressions(_with_stop_code(x), self._translated)
        if isinstance(x, s.Do) and x.variable:
            counter = self._counter(x.variable)
            if x.locality or (x.kind != "do" and self._callee.lookup(x.variable) not in self._names.locals):
                raise Unproven("an index of a 'forall' or a 'do concurrent' is not the callee's own")
            x = replace(x, variable=counter)
        elif isinstance(x, s.Action):
            x = replace(x, counters=tuple(map(self._counter, x.counters)))
        elif isinstance(x, s.Block):
            x = replace(x, associations=tuple((self._names.of(name), value) for name, value in x.associations))
        return map_bodies(x, self._statements)

    def _counter(self, name: str) -> str:
        counter = self._translated(named(name))
        if not (isinstance(counter, Ref) and counter.bare):
            raise Unproven(f"'{name}' counts a loop, and is given a part of a variable")
        return counter.name

    def _translated(self, expr: Expr) -> Expr:
        """One of the callee's expressions in the caller's terms."""
        if isinstance(expr, Literal):
            value, _, kind = expr.text.partition("_")
            if expr.type == "character" and kind and not value.isdigit():
                raise Unproven("a character literal has a kind")
            return expr._replace(text=f"{value}_{self._names.of(kind)}") if kind[:1].isalpha() else expr
        expr = map_children(expr, self._translated)
        if not isinstance(expr, Ref):
            return expr
        first, *components = expr.parts
        if expr.bare and first.name not in self._claimed and (given := self._constant_for(first.name)):
            return given
        if self._callee.is_dummy(first.name):
            return Ref((*self._argument(first).parts, *components))
        return Ref((Part(self._names.of(first.name, first.args is not None), first.args), *components))

    def _constant_for(self, name: str) -> Expr | None:
        """The integer constant that a dummy is given, if the callee leaves it alone."""
        actual = self._actuals.get(name)
        dummy = self._callee.variable(name) if actual else None
        return actual if dummy and actual and keeps_constant(dummy, actual, self._scope) else None

    def _argument(self, used: Part) -> Ref:
        name = used.name
        dummy = self._callee.variable(name)
        actual = self._actuals.get(name)
        if name in self._claimed and actual:
            return Ref((Part(self._claimed[name], used.args),))
        if not (dummy and isinstance(actual, Ref) and is_variable(actual, self._scope)) or dummy.has("value"):
            raise Unproven(f"nothing stands for '{name}'")
        if dummy.symbol.shape and not dummy.has("pointer", "allocatable"):
            if name not in self._arrays:
                self._arrays[name] = Elements(
                    dummy, actual, self._scope, self._translated, self._on_entry, self._expanded
                )
            return self._arrays[name].designator(used.args)
        *outer, last = (Part(x.name, x.args and tuple(map(self._on_entry, x.args))) for x in actual.parts)
        if used.args and (last.args or (not dummy.symbol.shape and dummy.symbol.type != "character")):
            raise Unproven(f"'{name}' is a procedure, or a substring is taken of a part of a variable")
        return Ref((*outer, Part(last.name, last.args or used.args)))

    def _check_shape(self, ours: Variable, theirs: Variable, constants: NewConstants) -> None:
        is_alike = len(ours.symbol.shape) == len(theirs.symbol.shape)
        for dimension in range(len(ours.symbol.shape) if is_alike else 0):
            pairs = zip(declared_bounds(ours.symbol, dimension), declared_bounds(theirs.symbol, dimension), strict=True)
            for old, new in pairs:
                expected = old and self._normal_expression(self._translated(old))
                is_alike &= expected == (new and self._normal_expression(replace_names(new, self._local_bounds)))
                constants.of_all(filter(None, [old]))
        if not is_alike:
            raise Unproven(f"'{theirs.name}' may not have the bounds of '{ours.name}'")
        is_automatic = any(varying_extents(named(ours.name), self._callee))
        if is_automatic and not any(varying_extents(named(theirs.name), theirs.scope)):
            raise Unproven(f"'{ours.name}' would have a constant size, and so a place on the caller's stack")

    def _check_details(self) -> None:
        """Checks what the trees of statements leave out, such as the type in an array constructor."""
        old_names = {new: old for old, new in self._claim.names if old != new}

        def as_in_callee(word: re.Match[str]) -> str:
            old = old_names.get(word[0])
            return old if old and (self._callee.is_dummy(old) or self._names.of(old)) else word[0]

        known = [details_of(line.text) for line in self._callee.unit.lines]
        for details in filter(None, (details_of(line.text) for line in self._lines)):
            if [re.sub(NAME, as_in_callee, each) for each in details] not in known:
                raise Unproven("the keywords, types or counters of a statement may not be the callee's")


def _as_a_value(actual: Expr) -> Expr:
    """An argument as the right of an assignment is read: brackets round a variable matter only in a call."""
    return actual.operands[0] if isinstance(actual, Op) and actual.op == BRACKETS else actual


def _with_normal_subscripts(body: s.Body, scope: Scope) -> s.Body:
    def normal(x: s.Statement) -> s.Statement:
        inner = scope.block(x) if isinstance(x, s.Block) else scope
        x = map_expressions(x, lambda expr: with_normal_subscripts(expr, scope))
        return map_bodies(x, lambda nested: _with_normal_subscripts(nested, inner))

    return tuple(map(normal, body))


def _with_stop_codes(body: s.Body) -> s.Body:
    return tuple(map_bodies(_with_stop_code(x), _with_stop_codes) for x in body)


def _with_stop_code(x: s.Statement) -> s.Statement:
    """A `stop` as an action that reads its code, so that the names in that are compared like any others."""
    stop = _STOP.fullmatch(x.target) if isinstance(x, s.Jump) and x.kind == "stop" else None
    return s.Action(x.line, stop[1], parse_arguments(stop[2].removeprefix(","))) if stop else x
