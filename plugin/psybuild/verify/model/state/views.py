"""Resolves designators to the storage that they name, through pointers and sections."""

from dataclasses import replace

from psybuild.fortran.expressions import Expr, Literal, Range, Ref, children, named
from psybuild.fortran.lexing.source import reading
from psybuild.fortran.lexing.text import split
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program.expressions.callees import is_proxy
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.linked.size_facts import EXTENT, LOWER
from psybuild.program.scopes.derived import component, is_parent
from psybuild.program.scopes.names import Variable
from psybuild.program.summary import BOUNDS
from psybuild.verify.model.graph import Access, Slot
from psybuild.verify.model.operators import in_range, trip_count
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import Axis, Frame, Path, Size, View
from psybuild.verify.symbolic.terms import Term, apply, at_least, multiply, term

_ONE = Term(1)


def designate(builder: Builder, ref: Ref, follow: bool = True) -> View | None:
    """The storage that a reference names, or None if it is no variable.

    Without `follow`, a pointer stands for itself and not for its target.
    """
    declared = builder.frame.scope.lookup(ref.name)
    if not isinstance(declared, Variable):
        return None
    view = builder.view(declared)
    if view.variable.has("pointer") and not view.path and (follow or len(ref.parts) > 1):
        builder.pending.append(Access(view.variable, False, named(ref.name)))
        view = target_of(builder, view.variable)
    elif view.variable.has("cray") or (builder.graph.scope.program.doubts_unseen and _may_be_pointer(declared)):
        view = replace(view, indirect=True)
    if len(ref.parts) > 2:
        ref = _without_parents(ref, declared)
    for position, part in enumerate(ref.parts):
        if position and (symbol := component(view.variable, (*view.path, part.name))) and is_parent(symbol):
            view = replace(view, doubt="it is only the part that its parent type has")
        elif position:
            view = replace(view, path=(*view.path, part.name), axes=view.axes or None)
            if not is_proxy(view.variable) and (follow or position < len(ref.parts) - 1) and _is_pointer(builder, view):
                view = replace(view, indirect=True, owners=len(view.subscripts))
        if part.args:
            view = _select(builder, view, part.args, through_axes=not position)
    return view


def _may_be_pointer(variable: Variable) -> bool:
    return not (variable.seen or variable.has("parameter"))


def _is_pointer(builder: Builder, view: View) -> bool:
    symbol = component(view.variable, view.path)
    return "pointer" in symbol.attributes if symbol else builder.graph.scope.program.doubts_unseen


def _without_parents(ref: Ref, variable: Variable) -> Ref:
    """Drop parent-type components from a reference, so that `x%parent%a` becomes `x%a`."""
    along = declarations_along(ref, variable)
    parents = {at for at, (symbol, _) in enumerate(along[1:-1], 1) if is_parent(symbol)}
    return Ref(tuple(part for at, part in enumerate(ref.parts) if at not in parents))


def target_of(builder: Builder, pointer: Variable) -> View:
    if pointer in builder.path.targets:
        return builder.path.targets[pointer]
    if pointer not in builder.pointees:
        builder.pointees[pointer] = pointee(builder, pointer, shared=True)
    doubt = "the pointer's target is not known" if pointer.regions or pointer.threadprivate else ""
    return View(builder.pointees[pointer], doubt=doubt, indirect=True)


def pointee(builder: Builder, pointer: Variable, shared: bool) -> Variable:
    made = builder.instance(pointer, () if shared else builder.regions, "pointee")
    made.symbol = replace(pointer.symbol, attributes=frozenset({"target", "allocatable"}))
    return made


def _select(builder: Builder, view: View, args: tuple[Expr, ...], through_axes: bool) -> View:
    mapped = view.axes if through_axes else None
    subscripts = list(view.subscripts)
    axes = [] if through_axes else list(view.axes or ())
    for dimension, arg in enumerate(args):
        axis = mapped[dimension] if mapped and dimension < len(mapped) else None
        if isinstance(arg, Range):
            axes.append(_section(builder, axis or declared_axis(builder, view, dimension), arg))
            continue
        value = builder.evaluate(builder, arg)
        if _is_vector(builder, arg):
            view = replace(view, doubt="it has a vector subscript")
        elif axis:
            subscripts.append((axis.slot, _position(axis, value)))
        else:
            subscripts.append((_slot(view, dimension), value))
    return replace(view, subscripts=tuple(subscripts), axes=tuple(axes))


def _section(builder: Builder, axis: Axis, triplet: Range) -> Axis:
    first = _position(axis, builder.evaluate(builder, triplet.lower)) if triplet.lower else axis.first
    last = _position(axis, builder.evaluate(builder, triplet.upper)) if triplet.upper else axis.last
    step = multiply(axis.step, builder.evaluate(builder, triplet.step)) if triplet.step else axis.step
    whole = axis.whole and (first, last, step) == (axis.first, axis.last, axis.step)
    return Axis(axis.slot, first, last, step, _ONE, whole)


def _is_vector(builder: Builder, subscript: Expr) -> bool:
    if isinstance(subscript, Literal):
        return False
    if (rank := type_of(subscript, builder.frame.scope).rank) is not None:
        return rank > 0
    whole = isinstance(subscript, Range) or getattr(subscript, "op", "") == "[]"
    return whole or any(_is_vector(builder, operand) for operand in children(subscript))


def _slot(view: View, dimension: int) -> Slot:
    return "%".join(view.path), dimension


def _position(axis: Axis, subscript: Term) -> Term:
    return axis.first + multiply(subscript - axis.lower, axis.step)


def declared_axis(builder: Builder, view: View, dimension: int) -> Axis:
    lower, upper = _bounds(builder, view, dimension)
    if lower.atom and lower.function.startswith("lower ") and lower.atom not in builder.sizes:
        builder.sizes[lower.atom] = Size(view, LOWER, dimension)
    if upper.atom and upper.function.startswith("upper ") and upper.atom not in builder.sizes:
        builder.sizes[upper.atom] = Size(view, EXTENT, dimension, lower)
    return Axis(_slot(view, dimension), lower, upper, _ONE, lower, whole=True)


def _bounds(builder: Builder, view: View, dimension: int) -> tuple[Term, Term]:
    """The bounds that an `allocate` or the declaration gives, or else unknowns that stand for them."""
    variable = view.variable
    allocation = builder.value(variable, view.path[0] if view.path else BOUNDS)

    def unknown(end: str) -> Term:
        owners = [value for _, value in view.subscripts]
        return apply(f"{end} {'%'.join(view.path)}({dimension})", allocation, *owners)

    if not view.path:
        at = 2 * dimension
        if allocation.function == "bounds" and at < len(allocation.args):
            return allocation.args[at], allocation.args[at + 1]
        if dimension < len(variable.symbol.shape) and not variable.has("allocatable", "pointer"):
            home = builder.homes.get(variable) or Frame(variable.scope)
            lower, upper = declared_bounds(builder, variable, dimension, home)
            return lower, upper or unknown("upper")
    return unknown("lower"), unknown("upper")


def declared_bounds(builder: Builder, variable: Variable, dimension: int, home: Frame) -> tuple[Term, Term | None]:
    """The bounds as they were on entry to the routine; no upper one if it is assumed."""
    *lower, upper = split(variable.symbol.shape[dimension], ":")
    frame = replace(home, scope=variable.scope, copies={})
    with builder.aside(frame, Path(values=home.entry.values)), reading(variable.symbol.line):
        first = builder.evaluate(builder, parse_expression(lower[0])) if lower and lower[0] else _ONE
        return first, None if upper in ("", "*", "..") else builder.evaluate(builder, parse_expression(upper))


def axes_of(builder: Builder, view: View, rank: int = 0) -> tuple[Axis, ...]:
    """The dimensions that no subscript has fixed. `rank` is used if the declaration cannot be seen."""
    if view.axes is not None:
        return view.axes
    symbol = component(view.variable, view.path) if view.path else view.variable.symbol
    rank = len(symbol.shape) if symbol and symbol.type else rank
    return tuple(declared_axis(builder, view, dimension) for dimension in range(rank))


def length(axis: Axis) -> Term:
    return trip_count(axis.first, axis.last, axis.step)


def flatten(builder: Builder, view: View) -> View:
    """The same view with each partial section replaced by a subscript, whose new index ranges over the section."""
    subscripts = list(view.subscripts)
    elements = list(view.elements)
    for axis in view.axes or ():
        if not axis.whole:
            position = term(builder.index("element"))
            subscripts.append((axis.slot, axis.first + multiply(position, axis.step)))
            elements.append(in_range(position, axis.first, axis.last, axis.step))
    return replace(view, subscripts=tuple(subscripts), elements=tuple(elements), axes=())


def access(builder: Builder, view: View, expr: Expr, write: bool) -> Access:
    flat = flatten(builder, view) if view.axes else view
    # Only the search for reads of unset elements needs to know how far a whole dimension goes.
    watched = not write and (view.variable.regions or view.variable in builder.privatised)
    whole = tuple((a.slot, a.first, a.last) for a in axes_of(builder, view) if a.whole) if watched else ()
    elements = flat.elements
    for (part, dimension), place in view.subscripts if watched and view.variable.symbol.shape else ():
        if not (part or place.indices):  # reading `w(1)` shows that `w` is not empty
            axis = declared_axis(builder, View(view.variable), dimension)
            elements += (at_least(place, axis.first), at_least(axis.last, place))
    made = Access(view.variable, write, expr, view.path, flat.subscripts, elements, whole, view.doubt)
    made.graph = builder.graph
    made.state = builder.state_outside
    made.indirect = view.indirect
    made.defines = not view.doubt
    made.owners = view.owners
    if view.indirect and view.variable.regions:
        made.doubt = made.doubt or "the pointer's target is not known"
    return made
