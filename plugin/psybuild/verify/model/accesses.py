"""Reading and writing storage: the accesses that this makes, and the values that it gives."""

from psybuild.fortran.expression_parser import parse_expression
from psybuild.fortran.expressions import Expr, Ref
from psybuild.fortran.source import reading
from psybuild.verify.dependence.terms import Term, apply
from psybuild.verify.model import views
from psybuild.verify.model.builder import Builder, is_integer
from psybuild.verify.model.designators import callee_of
from psybuild.verify.model.formulas import expand_statement_function
from psybuild.verify.model.graph import Access
from psybuild.verify.model.paths import Frame, Path, View


def designate(b: Builder, expr: Expr, follow: bool = True) -> View | None:
    """The storage that an expression names, or None if it is only a value."""
    if not isinstance(expr, Ref) or expand_statement_function(expr, b.frame.scope):
        return None
    callee = callee_of(expr, b.frame.scope, b.fetch)
    return None if callee else views.designate(b, expr, follow)


def touch(b: Builder, view: View, expr: Expr, write: bool, doubt: str = "") -> Access:
    access = views.access(b, view, expr, write)
    access.doubt = doubt or access.doubt
    access.defines = access.defines and not doubt
    if not view.variable.has("parameter"):
        b.pending.append(access)
    if write:
        b.forget(view.variable, view.path[0] if view.path else "")
    return access


def read(b: Builder, view: View, expr: Expr) -> Term:
    touch(b, view, expr, False)
    return value_in(b, view)


def value_in(b: Builder, view: View) -> Term:
    variable = view.variable
    if variable.has("parameter") and variable.scalar and variable.symbol.initial and is_integer(variable):
        # Without its value, so that a constant defined by itself ends the search.
        initial, variable.symbol.initial = variable.symbol.initial, ""
        try:
            with b.aside(Frame(variable.scope), Path()), reading(variable.symbol.line):
                value = b.evaluate(b, parse_expression(initial))
        finally:
            variable.symbol.initial = initial
        return value if value.integral and not value.indices else b.value(variable)
    if not (view.path or view.subscripts or view.axes):
        return b.value(variable)
    places = [value for _, value in view.subscripts] + [end for a in view.axes or () for end in (a.first, a.last)]
    versions = [b.value(variable), *([b.value(variable, view.path[0])] if view.path else [])]
    name = f"part {'%'.join(view.path)}{[slot for slot, _ in view.subscripts] if view.axes else ''}"
    return apply(name, *versions, *places, integer=None if view.path else is_integer(variable))


def assign(b: Builder, view: View, expr: Expr, value: Term) -> Access:
    access = touch(b, view, expr, True)
    variable = view.variable
    if (
        (not variable.symbol.type and variable.kind == "local")
        or (view == View(variable) and value.function.startswith("call get_last"))
        or (variable.scalar and is_integer(variable) and value.integral and len(value.parts) < 12)
    ):  # a name for an expression
        b.path.values[variable, ""] = value
    return access
