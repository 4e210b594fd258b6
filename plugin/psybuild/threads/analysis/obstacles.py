"""Structural checks of whether a loop can take a directive, whatever the loop computes."""

from collections.abc import Iterable

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Ref, children, references, value_of
from psybuild.policy.names import prefixes_of
from psybuild.program import intrinsics
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.constants import constant, type_of_symbol
from psybuild.program.scopes.names import Scope
from psybuild.program.summaries.flow import jump_targets
from psybuild.transform.placement import check_whole_lines, keyword_of, only_inner
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, pragmas_before

_TRANSPARENT = ("acc data", "omp target data")


def check_place(loop: Loop) -> None:
    """Refuses a loop whose form or surroundings rule out a directive."""
    statement = loop.statement
    unit = loop.routine.unit
    for outer in loop.around:
        if isinstance(outer, s.Construct) and outer.directive.name not in _TRANSPARENT:
            raise Refusal(f"it is under the source's own '{outer.directive.name}' directive", outer.line)
    if isinstance(statement, s.Do) and (statement.kind != "do" or not statement.variable):
        raise Refusal(f"a directive cannot share out a '{keyword_of(statement)}'", statement.line)
    if unit.pure or (unit.host and unit.host.pure):
        raise Refusal("a pure or elemental routine may not hold such a directive", unit.line)
    check_whole_lines(loop)
    if any(pragma.pragma.startswith("gcc$") for pragma in pragmas_before(loop.lines[0], unit)):
        raise Refusal("gfortran allows no OpenMP directive on a loop that has one of its own", loop.first)
    if isinstance(statement, s.Do):
        _check_header(loop, statement)
        _check_body(loop, statement)


def _check_header(loop: Loop, do: s.Do) -> None:
    counter = loop.scope.variable(do.variable)
    if counter is None or counter.symbol.type not in ("integer", ""):
        raise Refusal(f"its counter '{do.variable}' is not an integer", do.line)
    _, kind = type_of_symbol(counter.symbol, counter.scope)
    if kind in ("1", "2"):
        raise Refusal(f"its counter '{do.variable}' is of a kind too small to count the iterations in", do.line)
    for ref in references(*s.expressions(do)):
        callee = callee_of(ref, loop.scope)
        if callee and not (callee.library or callee.maybe_data or callee.specifics):
            raise Refusal(f"every thread would call '{callee.name}' for the loop's bounds", do.line)


def _check_body(loop: Loop, do: s.Do) -> None:
    for inner in s.walk(do.body):
        if isinstance(inner, s.Construct) and inner.directive.name != "omp simd":
            raise Refusal(f"it holds the source's own '{inner.directive.name}' directive", inner.line)
    labels = {line.label for line in loop.lines[1:] if line.label}
    if jump := jump_out_of(do.body, labels, do.name):
        raise Refusal(f"'{jump.kind}' leaves it early", jump.line)
    if labels & jump_targets(loop.routine.scope):
        inside = set(s.walk(do.body))
        for other in s.walk(loop.routine.unit.body):
            if isinstance(other, s.Jump) and other.kind == "goto" and other.target in labels and other not in inside:
                raise Refusal("a jump leads into it", other.line)


def jump_out_of(body: s.Body, labels: set[str], name: str, inner: tuple[s.Do | s.Block, ...] = ()) -> s.Jump | None:
    """The first jump that leaves the loop with this body, labels and construct name, or None."""
    for statement in body:
        if isinstance(statement, s.Jump) and _leaves(statement, labels, name, inner):
            return statement
        constructs = (*inner, statement) if isinstance(statement, s.Do | s.Block) else inner
        if found := jump_out_of(s.nested(statement), labels, name, constructs):
            return found
    return None


def _leaves(jump: s.Jump, labels: set[str], name: str, inner: tuple[s.Do | s.Block, ...]) -> bool:
    if jump.kind in ("stop", "return"):
        return jump.kind == "return"
    if jump.kind == "goto":
        return jump.target not in labels
    if jump.kind == "cycle" and jump.target in ("", name):
        return False
    if jump.target:
        return all(construct.name != jump.target for construct in inner)
    return not any(isinstance(construct, s.Do) for construct in inner)


def _may_trap(bounds: Iterable[Expr], outer: Loop) -> bool:
    """Whether evaluating these bounds may fail, although those of the outer loop have been evaluated."""
    waiting = list(bounds)
    while waiting:
        expr = waiting.pop()
        if _traps_itself(expr, outer):
            return True
        waiting += children(expr)
    return False


def _traps_itself(expr: Expr, outer: Loop) -> bool:
    scope = outer.scope
    if isinstance(expr, Op):
        return expr.op == "/" and not constant(expr.operands[-1], scope)
    if not isinstance(expr, Ref):
        return False
    if callee := callee_of(expr, scope):
        return not callee.library or (callee.name.startswith("mod") and not constant(value_of(expr.args[-1]), scope))
    evaluated = {ref.name for ref in references(*s.expressions(outer.statement))}
    if not expr.args or expr.name in evaluated:
        return False
    variable = scope.variable(expr.name)
    has_fixed_subscripts = all(constant(subscript, scope) is not None for subscript in expr.args)
    return not (variable and has_fixed_subscripts) or variable.has("allocatable", "pointer", "optional")


def collapsible_inner(loop: Loop, changing: set[str], keeps_shapes: bool = False) -> Loop:
    """The inner loop, if it can be collapsed with this one; else raises. `changing` names all that the nest writes.

    If the nest `keeps_shapes`, its bounds may ask for those of the arrays that it writes.
    """
    inner = only_inner(loop)
    do = inner.statement
    assert isinstance(do, s.Do)
    if varying := changing & _names_in_bounds(do, loop.scope, keeps_shapes):
        raise Refusal(f"the bounds of the loop over {inner.variable} depend on {min(varying)}")
    if _may_trap(s.expressions(do), loop):
        raise Refusal(f"the bounds of the loop over {inner.variable} may not be valid if the loop round it is empty")
    if do.kind != "do" or pragmas_before(inner.lines[0], loop.routine.unit) or inner.lines[0].label:
        raise Refusal(f"the loop over {inner.variable} is not a plain one")
    try:
        _check_header(inner, do)
        _check_body(inner, do)
    except Refusal as refusal:
        raise Refusal(f"in the loop over {inner.variable}: {refusal.reason}") from None
    return inner


def _names_in_bounds(do: s.Do, scope: Scope, keeps_shapes: bool) -> set[str]:
    refs = list(references(*s.expressions(do)))
    if keeps_shapes:
        inquiries = [ref for ref in refs if ref.name in intrinsics.BOUND_INQUIRIES]
        for inquiry in inquiries:
            callee = callee_of(inquiry, scope)
            if callee and callee.library and inquiry.args[0] in refs:
                refs.remove(inquiry.args[0])
    return {name for ref in refs for name in prefixes_of(ref)}
