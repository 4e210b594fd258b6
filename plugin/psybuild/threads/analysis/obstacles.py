"""Structural checks of whether a loop can take a directive, whatever the loop computes."""

from collections.abc import Iterable

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Ref, children, references, value_of
from psybuild.policy.hinted import spellings
from psybuild.program import intrinsics
from psybuild.program.callees import callee_of
from psybuild.program.constants import constant, type_of_symbol
from psybuild.program.flow import jump_targets
from psybuild.transform.placement import check_whole_lines, keyword_of, only_inner
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, pragmas_before

_TRANSPARENT = ("acc data", "omp target data")


def check_place(loop: Loop) -> None:
    """Refuses a loop whose form or surroundings rule out a directive."""
    x, unit = loop.statement, loop.routine.unit
    for outer in loop.around:
        if isinstance(outer, s.Construct) and outer.directive.name not in _TRANSPARENT:
            raise Refusal(f"it is under the source's own '{outer.directive.name}' directive", outer.line)
    if isinstance(x, s.Do) and (x.kind != "do" or not x.variable):
        raise Refusal(f"a directive cannot share out a '{keyword_of(x)}'", x.line)
    if unit.pure or (unit.host and unit.host.pure):
        raise Refusal("a pure or elemental routine may not hold such a directive", unit.line)
    check_whole_lines(loop)
    if any(pragma.pragma.startswith("gcc$") for pragma in pragmas_before(loop.lines[0], unit)):
        raise Refusal("gfortran allows no OpenMP directive on a loop that has one of its own", loop.first)
    if isinstance(x, s.Do):
        _check_body(loop, x)


def _check_body(loop: Loop, x: s.Do) -> None:
    counter = loop.scope.variable(x.variable)
    if counter is None or counter.symbol.type not in ("integer", ""):
        raise Refusal(f"its counter '{x.variable}' is not an integer", x.line)
    if type_of_symbol(counter.symbol, counter.scope)[1] in ("1", "2"):
        raise Refusal(f"its counter '{x.variable}' is of a kind too small to count the iterations in", x.line)
    for ref in references(*s.expressions(x)):
        callee = callee_of(ref, loop.scope)
        if callee and not (callee.library or callee.maybe_data or callee.specifics):
            raise Refusal(f"every thread would call '{callee.name}' for the loop's bounds", x.line)
    for inner in s.walk(x.body):
        if isinstance(inner, s.Construct) and inner.directive.name != "omp simd":
            raise Refusal(f"it holds the source's own '{inner.directive.name}' directive", inner.line)
    labels = {line.label for line in loop.lines[1:] if line.label}
    if way_out := leaving(x.body, labels, x.name):
        raise Refusal(f"'{way_out.kind}' leaves it early", way_out.line)
    if labels & jump_targets(loop.routine.scope):
        inside = set(s.walk(x.body))
        for jump in (
            each for each in s.walk(loop.routine.unit.body) if isinstance(each, s.Jump) and each not in inside
        ):
            if jump.kind == "goto" and jump.target in labels:
                raise Refusal("a jump leads into it", jump.line)


def leaving(body: s.Body, labels: set[str], name: str, inner: tuple[s.Do | s.Block, ...] = ()) -> s.Jump | None:
    """The first jump that leaves the loop with this body, labels and construct name, or None."""
    for x in body:
        if isinstance(x, s.Jump) and x.kind != "stop":
            own = x.target in (each.name for each in inner) if x.target else any(isinstance(y, s.Do) for y in inner)
            stays = own or (x.kind == "cycle" and x.target in ("", name))
            if not (x.target in labels if x.kind == "goto" else x.kind != "return" and stays):
                return x
        if found := leaving(s.nested(x), labels, name, (*inner, x) if isinstance(x, s.Do | s.Block) else inner):
            return found
    return None


def _may_trap(bounds: Iterable[Expr], outer: Loop) -> bool:
    """Whether evaluating these bounds may fail, although those of the outer loop have been evaluated."""
    scope, evaluated = outer.scope, {ref.name for ref in references(*s.expressions(outer.statement))}
    for expr in bounds:
        if isinstance(expr, Op) and expr.op == "/" and not constant(expr.operands[-1], scope):
            return True
        if isinstance(expr, Ref) and (callee := callee_of(expr, scope)):
            if not callee.library or (callee.name.startswith("mod") and not constant(value_of(expr.args[-1]), scope)):
                return True
        elif isinstance(expr, Ref) and expr.parts[-1].args and expr.name not in evaluated:
            variable = scope.variable(expr.name)
            is_fixed = all(constant(each, scope) is not None for each in expr.args)
            if not (variable and is_fixed) or variable.has("allocatable", "pointer", "optional"):
                return True
        if _may_trap(children(expr), outer):
            return True
    return False


def collapsible_inner(loop: Loop, changing: set[str], keeps_shapes: bool = False) -> Loop:
    """The inner loop, if it can be collapsed with this one; else raises. `changing` names all that the nest writes.

    If the nest `keeps_shapes`, its bounds may ask for those of the arrays that it writes.
    """
    inner = only_inner(loop)
    x = inner.statement
    assert isinstance(x, s.Do)
    refs = list(references(*s.expressions(x)))
    for ref in (each for each in tuple(refs) if keeps_shapes and each.name in intrinsics.BOUND_INQUIRIES):
        if (callee := callee_of(ref, loop.scope)) and callee.library and ref.args[0] in refs:
            refs.remove(ref.args[0])
    if varying := sorted(changing & {name for ref in refs for name in spellings(ref)}):
        raise Refusal(f"the bounds of the loop over {inner.variable} depend on {varying[0]}")
    if _may_trap(s.expressions(x), loop):
        raise Refusal(f"the bounds of the loop over {inner.variable} may not be valid if the loop round it is empty")
    if x.kind != "do" or pragmas_before(inner.lines[0], loop.routine.unit) or inner.lines[0].label:
        raise Refusal(f"the loop over {inner.variable} is not a plain one")
    try:
        _check_body(inner, x)
    except Refusal as refusal:
        raise Refusal(f"in the loop over {inner.variable}: {refusal.reason}") from None
    return inner
