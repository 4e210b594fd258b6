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
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import Scope
from psybuild.threads.analysis.compiler_faults import allows_simd
from psybuild.threads.analysis.loop import analysis_of
from psybuild.threads.analysis.rounding import calls_vector_functions, inexact_function, is_inexact
from psybuild.toolchain.compilation import Compilation
from psybuild.transform.routines import Loop, pragmas_before


def scalars_if_vector(loop: Loop, compilation: Compilation) -> list[str] | None:
    """The scalars that the loop sets if it is evidently vectorisable, or else None.

    That means only plain assignments, no dependence between iterations, and a long constant count or a division.
    """
    body = _assignments_of(loop)
    if not (body and _stands_alone(loop) and _lanes_pay(loop, body, compilation)):
        return None
    if not (all(is_plain(assignment, loop.scope) for assignment in body) and allows_simd(loop, compilation)):
        return None
    scalars = {assignment.target.name for assignment in body if assignment.target.bare}
    if _reads_before_setting(body, scalars) or not _is_pointwise(body, loop.variable):
        return None
    return sorted(scalars)


def _assignments_of(loop: Loop) -> list[s.Assign]:
    """The body of an innermost loop with a step of one, if it holds nothing but assignments. Otherwise empty."""
    do = loop.statement
    if not (isinstance(do, s.Do) and do.kind == "do" and loop.counts and do.step == ONE) or loop.inner:
        return []
    assignments = []
    for statement in do.body:
        if isinstance(statement, s.Assign) and not statement.pointer:
            assignments.append(statement)
        elif not isinstance(statement, s.Label):
            return []
    return assignments


def _lanes_pay(loop: Loop, body: list[s.Assign], compilation: Compilation) -> bool:
    trips = analysis_of(loop, loop.scope.program).trips
    if inexact_function(tuple(body), loop.scope):
        return calls_vector_functions(trips, compilation)
    if trips and not trips.terms:
        return trips.constant >= SHORT_TRIPS
    return any(_divides(assignment.value, loop.scope) for assignment in body)


def _reads_before_setting(body: list[s.Assign], scalars: set[str]) -> bool:
    unset = set(scalars)
    for assignment in body:
        if any(ref.name in unset for ref in references(assignment.value, *assignment.target.args)):
            return True
        unset.discard(assignment.target.name)
    return False


def _is_pointwise(body: list[s.Assign], counter: str) -> bool:
    """Whether each array that is written is used at just one element, whose first subscript is the counter."""
    written = {assignment.target.name: assignment.target for assignment in body if not assignment.target.bare}
    if any(element.args[:1] != (named(counter),) for element in written.values()):
        return False
    used = (ref for assignment in body for ref in references(assignment.target, assignment.value))
    return all(ref == written.get(ref.name, ref) for ref in used)


def _divides(expr: Expr, scope: Scope) -> bool:
    """Whether the expression has a square root, or a division of reals by something other than a literal."""
    if isinstance(expr, Op) and expr.op == "/" and not isinstance(expr.operands[1], Literal):
        return type_of(expr, scope).type == "real"
    is_root = isinstance(expr, Ref) and intrinsics.generic_name(expr.name) == "sqrt" and bool(callee_of(expr, scope))
    return is_root or any(_divides(child, scope) for child in children(expr))


def _stands_alone(loop: Loop) -> bool:
    """Whether a directive can go before the loop, with no end directive after it."""
    lines = loop.lines
    if not lines or lines[0].label or pragmas_before(lines[0], loop.routine.unit):
        return False
    is_under_a_directive = any(isinstance(outer, s.Construct) for outer in loop.around)
    return not is_under_a_directive and loop.routine.tree.has_room_before(lines[0])


def is_plain(assignment: s.Assign, scope: Scope) -> bool:
    """Whether the assignment is real or integer arithmetic on unaliased data, which has a vector form."""
    if type_of(assignment.target, scope).type not in ("real", "integer"):
        return False
    return _is_arithmetic(assignment.target, scope) and _is_arithmetic(assignment.value, scope)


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
