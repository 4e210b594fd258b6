"""`simd` on the loops that a compiler vectorises in a serial build, and not once they are in a parallel region.

At -O2, gfortran vectorises only where the count is a constant and no overlap must be tested. A region's body becomes a
routine of its own, which knows neither its share of the count nor that the arguments are apart.

A loop that divides gets it too. Its time goes to the divider, so lanes pay wherever its data lies. A loop with `exp` or
its like gets it just if the plain build calls the vector function, so that the bits are the same.
"""

from psybuild.costs import SHORT_TRIPS
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Expr, Literal, Op, Ref, children, named, references
from psybuild.program import intrinsics
from psybuild.program.callees import callee_of
from psybuild.program.expression_types import type_of
from psybuild.program.names import Scope
from psybuild.threads.analysis.compiler_faults import allows_simd
from psybuild.threads.analysis.loop import analysis_of
from psybuild.threads.analysis.rounding import calls_vector_functions, inexact_function, is_inexact
from psybuild.toolchain.compilation import Compilation
from psybuild.transform.routines import Loop, pragmas_before


def scalars_if_vector(loop: Loop, compilation: Compilation) -> list[str] | None:
    """The scalars that the loop sets if it is evidently vectorisable, or else None.

    That means only plain assignments, no dependence between iterations, and a long constant count or a division.
    """
    x, scope = loop.statement, loop.scope
    if not (isinstance(x, s.Do) and x.kind == "do" and loop.counts and x.step == ONE) or loop.inner:
        return None
    body = [each for each in x.body if isinstance(each, s.Assign) and not each.pointer]
    if not body or len(body) != sum(not isinstance(each, s.Label) for each in x.body) or not _stands_alone(loop):
        return None
    trips = analysis_of(loop, scope.program).trips
    pays = (
        trips.constant >= SHORT_TRIPS
        if trips and not trips.terms
        else any(_divides(each.value, scope) for each in body)
    )
    if inexact_function(x.body, scope):
        pays = calls_vector_functions(trips, compilation)
    if not pays or not all(is_plain(each, scope) for each in body) or not allows_simd(loop, compilation):
        return None
    scalars = sorted({each.target.name for each in body if each.target.bare})
    unset = set(scalars)
    for each in body:
        if unset & {ref.name for ref in references(each.value, *each.target.args)}:
            return None
        unset.discard(each.target.name)
    elements = {each.target.name: each.target for each in body if not each.target.bare}
    used = [ref for each in body for ref in references(each.target, each.value)]
    moves = all(each.args[:1] == (named(x.variable),) for each in elements.values())
    is_pointwise = all(ref == elements.get(ref.name, ref) for ref in used)
    return scalars if moves and is_pointwise else None


def _divides(expr: Expr, scope: Scope) -> bool:
    """Whether the expression has a square root, or a division of reals by something other than a literal."""
    if isinstance(expr, Op) and expr.op == "/" and not isinstance(expr.operands[1], Literal):
        return type_of(expr, scope).type == "real"
    is_root = isinstance(expr, Ref) and intrinsics.generic_name(expr.name) == "sqrt" and bool(callee_of(expr, scope))
    return is_root or any(_divides(child, scope) for child in children(expr))


def _stands_alone(loop: Loop) -> bool:
    """Whether a directive can go before the loop, with no end directive after it."""
    lines = loop.lines
    has_own = not lines or lines[0].label or pragmas_before(lines[0], loop.routine.unit)
    under = any(isinstance(each, s.Construct) for each in loop.around)
    return not (has_own or under) and loop.routine.tree.has_room_before(lines[0])


def is_plain(x: s.Assign, scope: Scope) -> bool:
    """Whether the assignment is real or integer arithmetic on unaliased data, which has a vector form."""
    return (
        type_of(x.target, scope).type in ("real", "integer")
        and _is_arithmetic(x.target, scope)
        and _is_arithmetic(x.value, scope)
    )


def _is_arithmetic(expr: Expr, scope: Scope) -> bool:
    if isinstance(expr, Ref) and (callee := callee_of(expr, scope)):
        if not (callee.library and (callee.name in intrinsics.EXACT_IN_VECTORS or is_inexact(expr, scope))):
            return False
    elif isinstance(expr, Ref):
        variable = scope.variable(expr.name)
        if not (variable and variable.seen and variable.symbol.type in ("real", "doubleprecision", "integer")):
            return False
        if variable.has("pointer", "target", "equivalence", "cray", "volatile") or variable.associate is not None:
            return False
    return all(_is_arithmetic(child, scope) for child in children(expr))
