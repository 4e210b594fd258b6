"""Resolves designators to the storage that they name, through pointers, sections and dummy arguments."""

from dataclasses import replace
from functools import reduce
from itertools import takewhile

from psybuild.fortran.expression_parser import parse_expression
from psybuild.fortran.expressions import Expr, Literal, Range, Ref, children, named
from psybuild.fortran.source import reading
from psybuild.fortran.text import split
from psybuild.program.callees import is_proxy
from psybuild.program.derived import component, is_parent
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.names import Variable
from psybuild.program.nominal import has_nominal_size
from psybuild.program.size_facts import EXTENT, LOWER
from psybuild.program.summary import BOUNDS
from psybuild.verify.model.graph import Access, Slot
from psybuild.verify.model.operators import in_range, trip_count
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import Axis, Frame, Path, Size, View
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Term, apply, at_least, multiply, term

_ONE = Term(1)


def designate(b: Builder, ref: Ref, follow: bool = True) -> View | None:
    """The storage that a reference names, or None if it is no variable.

    Without `follow`, a pointer stands for itself and not for its target.
    """
    declared = b.frame.scope.lookup(ref.name)
    if not isinstance(declared, Variable):
        return None
    view = b.view(declared)
    if view.variable.has("pointer") and not view.path and (follow or len(ref.parts) > 1):
        b.pending.append(Access(view.variable, False, named(ref.name)))
        view = target_of(b, view.variable)
    elif view.variable.has("cray") or (b.graph.scope.program.doubts_unseen and _may_be_pointer(declared)):
        view = replace(view, indirect=True)
    if len(ref.parts) > 2:
        ref = _without_parents(ref, declared)
    for position, part in enumerate(ref.parts):
        if position and (symbol := component(view.variable, (*view.path, part.name))) and is_parent(symbol):
            view = replace(view, doubt="it is only the part that its parent type has")
        elif position:
            view = replace(view, path=(*view.path, part.name), axes=view.axes or None)
            if not is_proxy(view.variable) and (follow or position < len(ref.parts) - 1) and _is_pointer(b, view):
                view = replace(view, indirect=True, owners=len(view.subscripts))
        if part.args:
            view = _select(b, view, part.args, through_axes=not position)
    return view


def _may_be_pointer(variable: Variable) -> bool:
    return not (variable.seen or variable.has("parameter"))


def _is_pointer(b: Builder, view: View) -> bool:
    symbol = component(view.variable, view.path)
    return "pointer" in symbol.attributes if symbol else b.graph.scope.program.doubts_unseen


def _without_parents(ref: Ref, variable: Variable) -> Ref:
    """Drop parent-type components from a reference, so that `x%parent%a` becomes `x%a`."""
    along = declarations_along(ref, variable)
    parents = {at for at, (symbol, _) in enumerate(along[1:-1], 1) if is_parent(symbol)}
    return Ref(tuple(part for at, part in enumerate(ref.parts) if at not in parents))


def target_of(b: Builder, pointer: Variable) -> View:
    if pointer in b.path.targets:
        return b.path.targets[pointer]
    if pointer not in b.pointees:
        b.pointees[pointer] = pointee(b, pointer, shared=True)
    doubt = "the pointer's target is not known" if pointer.regions or pointer.threadprivate else ""
    return View(b.pointees[pointer], doubt=doubt, indirect=True)


def pointee(b: Builder, pointer: Variable, shared: bool) -> Variable:
    made = b.instance(pointer, () if shared else b.regions, "pointee")
    made.symbol = replace(pointer.symbol, attributes=frozenset({"target", "allocatable"}))
    return made


def _select(b: Builder, view: View, args: tuple[Expr, ...], through_axes: bool) -> View:
    mapped = view.axes if through_axes else None
    subscripts = list(view.subscripts)
    axes = [] if through_axes else list(view.axes or ())
    for dimension, arg in enumerate(args):
        axis = mapped[dimension] if mapped and dimension < len(mapped) else None
        if not isinstance(arg, Range):
            value = b.evaluate(b, arg)
            if _is_vector(b, arg):
                view = replace(view, doubt="it has a vector subscript")
            else:
                subscripts.append((axis.slot, _position(axis, value)) if axis else (_slot(view, dimension), value))
            continue
        axis = axis or declared_axis(b, view, dimension)
        first = _position(axis, b.evaluate(b, arg.lower)) if arg.lower else axis.first
        last = _position(axis, b.evaluate(b, arg.upper)) if arg.upper else axis.last
        step = multiply(axis.step, b.evaluate(b, arg.step)) if arg.step else axis.step
        whole = axis.whole and (first, last, step) == (axis.first, axis.last, axis.step)
        axes.append(Axis(axis.slot, first, last, step, _ONE, whole))
    return replace(view, subscripts=tuple(subscripts), axes=tuple(axes))


def _is_vector(b: Builder, subscript: Expr) -> bool:
    if isinstance(subscript, Literal):
        return False
    if (rank := type_of(subscript, b.frame.scope).rank) is not None:
        return rank > 0
    whole = isinstance(subscript, Range) or getattr(subscript, "op", "") == "[]"
    return whole or any(_is_vector(b, operand) for operand in children(subscript))


def _slot(view: View, dimension: int) -> Slot:
    return "%".join(view.path), dimension


def _position(axis: Axis, subscript: Term) -> Term:
    return axis.first + multiply(subscript - axis.lower, axis.step)


def declared_axis(b: Builder, view: View, dimension: int) -> Axis:
    variable = view.variable
    allocation = b.value(variable, BOUNDS if not view.path else view.path[0])
    name = f"{'%'.join(view.path)}({dimension})"
    owners = [value for _, value in view.subscripts]
    lower = apply(f"lower {name}", allocation, *owners)
    upper = apply(f"upper {name}", allocation, *owners)
    if not view.path and allocation.function == "bounds" and 2 * dimension < len(allocation.args):
        lower, upper = allocation.args[2 * dimension : 2 * dimension + 2]
    elif not view.path and dimension < len(variable.symbol.shape) and not variable.has("allocatable", "pointer"):
        home = b.homes.get(variable) or Frame(variable.scope)
        lower, declared = declared_bounds(b, variable, dimension, home)
        upper = declared or upper
    if lower.atom and lower.function.startswith("lower ") and lower.atom not in b.sizes:
        b.sizes[lower.atom] = Size(view, LOWER, dimension)
    if upper.atom and upper.function.startswith("upper ") and upper.atom not in b.sizes:
        b.sizes[upper.atom] = Size(view, EXTENT, dimension, lower)
    return Axis(_slot(view, dimension), lower, upper, _ONE, lower, whole=True)


def declared_bounds(b: Builder, variable: Variable, dimension: int, home: Frame) -> tuple[Term, Term | None]:
    """The bounds as they were on entry to the routine; no upper one if it is assumed."""
    *lower, upper = split(variable.symbol.shape[dimension], ":")
    frame = replace(home, scope=variable.scope, copies={})
    with b.aside(frame, Path(values=home.entry.values)), reading(variable.symbol.line):
        first = b.evaluate(b, parse_expression(lower[0])) if lower and lower[0] else _ONE
        return first, None if upper in ("", "*", "..") else b.evaluate(b, parse_expression(upper))


def axes_of(b: Builder, view: View, rank: int = 0) -> tuple[Axis, ...]:
    """The dimensions that no subscript has fixed. `rank` is used if the declaration cannot be seen."""
    if view.axes is not None:
        return view.axes
    symbol = component(view.variable, view.path) if view.path else view.variable.symbol
    rank = len(symbol.shape) if symbol and symbol.type else rank
    return tuple(declared_axis(b, view, dimension) for dimension in range(rank))


def length(axis: Axis) -> Term:
    return trip_count(axis.first, axis.last, axis.step)


def flatten(b: Builder, view: View) -> View:
    """The same view with each partial section replaced by a subscript, whose new index ranges over the section."""
    subscripts = list(view.subscripts)
    elements = list(view.elements)
    for axis in view.axes or ():
        if not axis.whole:
            position = term(b.index("element"))
            subscripts.append((axis.slot, axis.first + multiply(position, axis.step)))
            elements.append(in_range(position, axis.first, axis.last, axis.step))
    return replace(view, subscripts=tuple(subscripts), elements=tuple(elements), axes=())


def access(b: Builder, view: View, expr: Expr, write: bool) -> Access:
    flat = flatten(b, view) if view.axes else view
    # Only the search for reads of unset elements needs to know how far a whole dimension goes.
    watched = not write and (view.variable.regions or view.variable in b.privatised)
    whole = tuple((a.slot, a.first, a.last) for a in axes_of(b, view) if a.whole) if watched else ()
    elements = flat.elements
    for (part, dimension), place in view.subscripts if watched and view.variable.symbol.shape else ():
        if not (part or place.indices):  # reading `w(1)` shows that `w` is not empty
            axis = declared_axis(b, View(view.variable), dimension)
            elements += (at_least(place, axis.first), at_least(axis.last, place))
    made = Access(view.variable, write, expr, view.path, flat.subscripts, elements, whole, view.doubt)
    made.graph = b.graph
    made.state = b.state_outside
    made.indirect = view.indirect
    made.defines = not view.doubt
    made.owners = view.owners
    if view.indirect and view.variable.regions:
        made.doubt = made.doubt or "the pointer's target is not known"
    return made


def associate_array(
    b: Builder, actual: View, dummy: Variable, frame: Frame, same_elements: bool, reach: Term | None = None
) -> View:
    """The view of an actual argument through an array dummy. `reach` is the callee's highest last subscript."""
    rank = len(dummy.symbol.shape)
    bounds = [declared_bounds(b, dummy, dimension, frame) for dimension in range(rank)]
    assumed = dummy.symbol.shape[0].endswith(":")
    if not assumed and (bounds[-1][1] is None or has_nominal_size(dummy)):
        bounds[-1] = bounds[-1][0], reach
    axes = axes_of(b, actual, rank)
    if not axes and actual.subscripts:
        actual, axes = from_element(b, actual, bounds, same_elements)
    lengths = [upper - lower + 1 if upper else None for lower, upper in bounds]
    if (
        len(axes) == rank
        and same_elements
        and (assumed or all(length(a) == n for a, n in zip(axes[:-1], lengths, strict=False)))
    ):
        seen = []
        for axis, (lower, _), size in zip(axes, bounds, lengths, strict=True):
            last = axis.first + multiply(size - 1, axis.step) if size else axis.last
            seen.append(replace(axis, lower=lower, last=last, whole=axis.whole and last == axis.last))
        return replace(actual, axes=tuple(seen))
    # The dummy has another shape, so its subscripts can be compared only with those of the same layout.
    origin = [*(axis.first for axis in axes), *(size or Term() for size in lengths[:-1])]
    layout = str(b.unknown() if any(value.indices for value in origin) else apply("layout", *origin))
    seen = [Axis((layout, n), _ONE, size or _ONE, _ONE, bounds[n][0], True) for n, size in enumerate(lengths)]
    b.graph.layouts |= {axis.slot: size for axis, size in zip(seen, lengths[:-1], strict=False) if size}
    if any(value.indices for value in origin):
        seen = [replace(axis, first=b.unknown(True)) for axis in seen]
    return replace(
        flatten(b, replace(actual, axes=axes)), axes=tuple(seen), doubt="the callee sees it in another shape"
    )


def from_element(
    b: Builder, actual: View, bounds: list[tuple[Term, Term | None]], same_elements: bool = True
) -> tuple[View, tuple[Axis, ...]]:
    """Sequence association: the dummy starts at the element and runs on through the array."""
    part = actual.subscripts[-1][0][0]
    outer = replace(actual, subscripts=tuple(item for item in actual.subscripts if item[0][0] != part), axes=None)
    starts = [item for item in actual.subscripts if item[0][0] == part]
    axes = [declared_axis(b, outer, slot[1]) for slot, _ in starts]
    rank = len(bounds)
    sizes = [upper - lower + 1 if upper else None for lower, upper in bounds]
    aligned = sum(
        1 for _ in takewhile(bool, (axis.first == start for axis, (_, start) in zip(axes, starts, strict=True)))
    )
    columns = all(length(axis) == size for axis, size in zip(axes, sizes[:-1], strict=False))
    if same_elements and columns and rank <= len(axes) and aligned >= rank - 1:
        last = axes[rank - 1]
        start = starts[rank - 1][1]
        size = sizes[-1]
        room = last.last - start - size + 1 if size else None
        if rank == len(axes) or (room is not None and not possible(*b.context.conditions, at_least(-room, 1))):
            tail = replace(last, first=start, whole=start == last.first)
            return replace(outer, subscripts=outer.subscripts + tuple(starts[rank:])), (*axes[: rank - 1], tail)
    for count in range(1, aligned + 1) if same_elements and all(sizes) else ():  # reshaped, but within these axes
        spare = reduce(multiply, map(length, axes[:count])) - reduce(multiply, filter(None, sizes))
        if not spare.terms and spare.constant >= 0:
            within = replace(outer, subscripts=outer.subscripts + tuple(starts[count:]))
            return within, (*axes[:count], *[axes[0]] * (rank + 1))
    unplaced = Axis(("", -1), b.unknown(True), b.unknown(True), _ONE, _ONE, whole=True)
    return replace(outer, doubt="the callee takes an element as the start of an array"), (unplaced,) * (rank + 1)
