"""Argument association: what stands in the caller for each dummy argument."""

from collections.abc import Mapping
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import (
    Expr,
    Literal,
    Op,
    Part,
    Range,
    Ref,
    children,
    map_children,
    named,
    operands,
    references,
    without_brackets,
)
from psybuild.fortran.parsing.declarations import character_length
from psybuild.fortran.printer import printed
from psybuild.fortran.syntax import Syntax
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.dataflow.steadiness import is_unchanged, keeps_constant
from psybuild.program.expressions.callees import callee_of, is_variable
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.names import Scope, Variable, scoped
from psybuild.transform.edit import Edit
from psybuild.transform.inline.arrays import ArrayView, view_of
from psybuild.transform.inline.call_sites import CallSite
from psybuild.transform.inline.caller import Caller
from psybuild.transform.inline.names import Names
from psybuild.transform.refusal import Refusal

_PLACEHOLDER = "dummy$"  # starts the name that a dummy has between two passes over a statement
_ANY_INTEGER = "integer(selected_int_kind(18))"


class Arguments:
    """A variable is put in the dummy's place. Any other value is copied first, as is a subscript that may change."""

    def __init__(
        self, site: CallSite, callee: Scope, actuals: Mapping[str, Expr], caller: Caller, names: Names, edit: Edit
    ) -> None:
        self.copies: list[str] = []  # the assignments that come before the callee's statements
        self.copied: dict[str, str] = {}  # the dummies that have a copy, each with its name
        self._site = site
        self._callee = callee
        self._caller = caller
        self._names = names
        self._edit = edit
        self._actuals = actuals
        self._effects = effects_of((_call_alone(site),), site.scope)
        self._values: dict[Expr, Expr] = {}  # of what may change, on entry
        self._bound: dict[str, Ref | Literal | ArrayView] = {}
        for name, actual in actuals.items():
            dummy = callee.variable(name)
            if dummy is None or names.is_called(name):
                raise Refusal(f"the argument '{name}' of '{callee.unit.name}' is a procedure")
            if isinstance(actual, Literal | Ref) and keeps_constant(dummy, actual, site.scope) and _only_counts(dummy):
                self._bound[name] = actual
            elif not dummy.symbol.shape and (dummy.has("value") or not is_variable(actual, site.scope)):
                self._copy(dummy, actual)

    def translated(self, statement: Syntax) -> Syntax:
        """A statement of the callee's, in the caller's terms."""
        names = {name: self._name_for(name, has_bracket) for name, has_bracket in statement.names.items()}
        placeholders = {name for name in names.values() if name.startswith(_PLACEHOLDER)}
        return statement.with_names(names, with_binders=True).with_references(placeholders, self._substituted)

    def local_bound(self, bound: str) -> str:
        """A bound of an automatic array, in the caller's terms.

        One that may have become a constant is copied, as a compiler would then put the array on the stack.
        """
        holder = Syntax(f"print *, ({bound})")
        inlined = self.translated(holder)
        variables = [each for name in holder.names if isinstance(each := self._callee.find(name), Variable)]
        if any(each.kind == "local" and not each.has("parameter") for each in variables):
            return inlined.header  # the copy would come before that local's declaration
        if any(map(self._may_give_a_constant, variables)):
            return self._variable("bound", _ANY_INTEGER, without_brackets(inlined.condition))
        return inlined.header

    def _may_give_a_constant(self, variable: Variable) -> bool:
        actual = self._actuals.get(variable.name)
        if actual is None:
            return False
        if variable.symbol.shape or variable.symbol.type == "character":
            return True
        return variable.name not in self.copied and not is_variable(actual, self._site.scope)

    def _name_for(self, name: str, has_bracket: bool) -> str:
        if not self._callee.is_dummy(name):
            return self._names.of(name, has_bracket)
        if name not in self._actuals:
            raise Refusal(f"'{self._callee.unit.name}' may use '{name}', which this call does not give")
        bound = self._binding(name)
        return bound.name if isinstance(bound, Ref) and bound.bare else _PLACEHOLDER + name

    def _substituted(self, expr: Expr) -> Expr:
        expr = map_children(expr, self._substituted)
        if not (isinstance(expr, Ref) and expr.name.startswith(_PLACEHOLDER)):
            return expr
        bound = self._bound[expr.name.removeprefix(_PLACEHOLDER)]
        first, *components = expr.parts
        if isinstance(bound, Literal):
            return bound
        if isinstance(bound, ArrayView):
            return Ref((*bound.designator(first.args).parts, *components))
        *outer, last = bound.parts
        if first.args and last.args:
            raise Refusal(f"'{self._callee.unit.name}' takes a substring of an element or of a substring")
        return Ref((*outer, Part(last.name, last.args or first.args), *components))

    def _binding(self, name: str) -> Ref | Literal | ArrayView:
        if name not in self._bound:
            dummy = self._callee.variable(name)
            actual = self._actuals[name]
            assert dummy
            if not (isinstance(actual, Ref) and is_variable(actual, self._site.scope)) or dummy.has("value"):
                raise Refusal(f"the array '{name}' is given a value, and not a variable")
            if dummy.symbol.shape and not dummy.has("pointer", "allocatable"):
                view = view_of(dummy, actual, self._site.scope, self._on_entry, self._bound_on_entry)
                self._bound[name] = view.alias or view
            else:
                self._bound[name] = Ref(tuple(map(self._part_on_entry, actual.parts)))
        return self._bound[name]

    def _copy(self, dummy: Variable, actual: Expr) -> None:
        symbol = dummy.symbol
        if symbol.type == "type" or dummy.has("pointer", "allocatable", "target"):
            raise Refusal(f"'{dummy.name}' is given a value, but is a structure, a pointer or a target")
        if symbol.type == "character" and character_length(symbol) == "*":
            if not isinstance(actual, Literal):
                raise Refusal(f"the length of the string that '{dummy.name}' is given is not known")
            symbol = replace(symbol, kind=str(len(actual.text.split("'")[1]) // 2))
        name = self._variable(dummy.name, self._names.type_text(symbol, self._callee), actual)
        self.copied[dummy.name] = name
        self._bound[dummy.name] = named(name)

    def _variable(self, wanted: str, type_text: str, value: Expr) -> str:
        name = self._caller.new_name(f"{wanted}_{self._callee.unit.name}")
        self._edit.declare(self._site.routine, f"{type_text} :: {name}")
        self.copies.append(f"{name} = {printed(value, with_literals=True)}")
        return name

    def _part_on_entry(self, part: Part) -> Part:
        return Part(part.name, part.args and tuple(map(self._on_entry, part.args)))

    def _on_entry(self, value: Expr, may_change: bool = False) -> Expr:
        """The value that one of the caller's subscripts or bounds has when the call starts."""
        if isinstance(value, Range):
            return map_children(value, self._on_entry)
        if not may_change and is_unchanged(value, self._effects, self._site.scope):
            return value
        if value not in self._values:
            self._values[value] = named(self._variable("index", _ANY_INTEGER, value))
        return self._values[value]

    def _bound_on_entry(self, bound: Expr) -> Expr:
        """The same, for a bound in the callee's declarations."""
        callee = self._callee
        scope = self._site.scope
        known = constant(bound, callee)
        if known is not None and any(callee.find(ref.name) != scope.find(ref.name) for ref in references(bound)):
            return Linear(known).expr
        value = without_brackets(self.translated(Syntax(f"print *, ({printed(bound)})")).condition)
        # The call's effects do not show a change to a copy, or to what the caller could not name before.
        return self._on_entry(value, may_change=not is_unchanged(bound, effects_of(callee.unit.body, callee), callee))


def _only_counts(dummy: Variable) -> bool:
    """Whether a constant may be written in a dummy's place.

    Under other operations, a compiler would work it out: with other rounding, or with an error in code that never runs.
    """
    for x, scope in scoped(dummy.scope.unit.body, dummy.scope):
        converted = (x.step,) if isinstance(x, s.Do) else () if isinstance(x, s.If | s.Call) else s.expressions(x)
        if any(ref.name == dummy.name for expr in converted for ref in operands(expr)):
            return False
        if any(_is_computed_with(dummy.name, expr, scope) for expr in s.expressions(x)):
            return False
    return True


def _is_computed_with(name: str, expr: Expr, scope: Scope) -> bool:
    called = callee_of(expr, scope) if isinstance(expr, Ref) else None
    is_arithmetic = isinstance(expr, Op) and expr.op in ("*", "/", "**")
    if is_arithmetic or (called and called.library):
        return _mentions(children(expr), name)
    return any(_is_computed_with(name, child, scope) for child in children(expr))


def _mentions(exprs: tuple[Expr, ...], name: str) -> bool:
    return any(ref.name == name for ref in references(*exprs))


def _call_alone(site: CallSite) -> s.Statement:
    """A statement that does only what the call does."""
    line = site.statement.line
    return s.Call(line, site.ref) if site.is_subroutine else s.If(line, site.ref, ())
