"""Reads and writes of storage: records their accesses, and tracks the symbolic values involved."""

from psybuild.fortran.expressions import Expr, Ref, named
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.constants import constant_condition, value_of_constant
from psybuild.program.scopes.names import Variable
from psybuild.verify.model.graph import Access
from psybuild.verify.model.state import views
from psybuild.verify.model.state.builder import Builder, is_integer
from psybuild.verify.model.state.index_arrays import label, stated_constant
from psybuild.verify.model.state.paths import Size, View
from psybuild.verify.symbolic.terms import FALSE, TRUE, Term, apply, truth


def designate(builder: Builder, expr: Expr, follow: bool = True) -> View | None:
    """The storage that an expression names, or None if it is only a value."""
    return (
        None
        if not isinstance(expr, Ref) or callee_of(expr, builder.frame.scope)
        else views.designate(builder, expr, follow)
    )


def record_access(builder: Builder, view: View, expr: Expr, write: bool, doubt: str = "") -> Access:
    """Record a read or a write of a view. A write also invalidates the known values that it may change."""
    access = views.access(builder, view, expr, write)
    access.doubt = doubt or access.doubt
    access.defines = access.defines and not doubt
    if not view.variable.has("parameter"):
        builder.pending.append(access)
    if write:
        builder.forget(view.variable, view.path[0] if view.path else "")
        if view.variable.has("cray"):
            builder.forget_integers()
        if view.indirect or view.variable.has("target"):
            builder.forget_aliases(view.variable, view.path)
    return access


def read(builder: Builder, view: View, expr: Expr) -> Term:
    record_access(builder, view, expr, False)
    value = value_in(builder, view)
    if value.atom and value.atom.integer is not False and not (value.indices or value.atom in builder.sizes):
        builder.sizes[value.atom] = Size(view)
    return value


def value_in(builder: Builder, view: View) -> Term:
    """The symbolic value that a view holds now. No access is recorded."""
    variable = view.variable
    if variable.has("parameter") and variable.scalar and is_integer(variable):
        return _named_constant(builder, variable)
    if builder.graph.scope.program.facts and view == View(variable) and (stated := stated_constant(builder, variable)):
        return stated
    if variable.has("volatile") or builder.aliases.changes_under_another_name(variable):
        return builder.unknown(None if view.path else is_integer(variable))
    if not (view.path or view.subscripts or view.axes):
        return builder.value(variable)
    return _value_of_part(builder, view)


def _named_constant(builder: Builder, variable: Variable) -> Term:
    if variable.symbol.type == "logical":
        flag = constant_condition(named(variable.name), variable.scope)
        if flag is not None:
            return truth(TRUE if flag else FALSE)
    known = value_of_constant(variable)
    return builder.value(variable) if known is None else Term(known)


def _value_of_part(builder: Builder, view: View) -> Term:
    """An element, section or component, as an opaque function of the variable's version and of where it lies."""
    variable = view.variable
    name = f"part {'%'.join(view.path)}"
    args = [builder.value(variable)]
    if view.path:
        args.append(builder.value(variable, view.path[0]))
    args += [value for _, value in view.subscripts]
    if view.axes:
        name += str([slot for slot, _ in view.subscripts])
        for axis in view.axes:
            args += (axis.first, axis.last)
    if builder.graph.dofmaps or builder.graph.scope.program.facts:
        name += label(builder, view)
    return apply(name, *args, integer=None if view.path else is_integer(variable))


def assign(builder: Builder, view: View, expr: Expr, value: Term) -> Access:
    access = record_access(builder, view, expr, True)
    variable = view.variable
    if (
        (not variable.symbol.type and variable.kind == "local")
        or (view == View(variable) and value.function.startswith("call get_last"))
        or (variable.scalar and is_integer(variable) and value.integral and len(value.terms) < 12)
    ):  # track the value, so that later uses see the expression
        builder.path.values[variable, ""] = value
    return access
