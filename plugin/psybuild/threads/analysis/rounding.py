"""Keeps the bits of a threaded loop the same on any number of threads, and those of the plain build where it can.

The vector forms of `exp`, `pow` and the like round otherwise than the scalar ones. So it matters which iterations the
compiler gives to them.
"""

from collections.abc import Iterator

from psybuild.costs import CHUNK_WORK, FEW_TRIPS
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Ref, children, references
from psybuild.program import intrinsics
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.integers.linear import Linear, linear_of
from psybuild.program.scopes.names import Scope, Variable, scoped
from psybuild.program.work import UNKNOWN
from psybuild.threads.analysis.cost import Costs
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.toolchain.compilation import Compilation

_WIDEST_VECTOR = 16  # elements
_MOST_IN_A_VECTOR_LOOP = 4_000  # operations in one iteration
_USUAL_LEVEL = 2
_TAKES_ANY_COUNT_FROM = 15  # the version of gfortran that vectorises a loop of unknown length at -O2


def inexact_function(body: s.Body, scope: Scope) -> str:
    """A function in the statements whose vector form may give different bits, or empty if there is none."""
    waiting = [(expr, inner) for statement, inner in scoped(body, scope) for expr in s.expressions(statement)]
    while waiting:
        expr, inner = waiting.pop()
        if is_inexact(expr, inner):
            return expr.name if isinstance(expr, Ref) else "**"
        waiting += [(child, inner) for child in children(expr)]
    return ""


def is_inexact(expr: Expr, scope: Scope) -> bool:
    if isinstance(expr, Op):
        return expr.op == "**" and type_of(expr.operands[1], scope).type != "integer"
    callee = callee_of(expr, scope) if isinstance(expr, Ref) and expr.name in intrinsics.MATHS_LIBRARY else None
    return bool(callee and callee.library)


def fixed_chunks(operations: float) -> str:
    """A schedule whose chunks are whole vectors and do not depend on the threads, for iterations of this much work.

    With the usual schedule, the last few iterations of each thread would go to the scalar function.
    """
    size = _WIDEST_VECTOR
    while size * max(operations, 1) < CHUNK_WORK:
        size *= 2
    return f"static,{size}"


def chunks_for(innermost: LoopAnalysis, costs: Costs, compilation: Compilation) -> str:
    """The schedule that a loop needs, if it may become one vector loop that rounds otherwise; or else empty."""
    operations = 0.0
    for factors, count in innermost.work.items():
        if not all(_may_be_unrolled(factor, innermost, costs) for factor in factors):
            return ""
        operations += count * FEW_TRIPS ** len(factors)
    body = s.nested(innermost.loop.statement)
    # A callee may be inlined.
    rounds_otherwise = compilation.reorders_arithmetic or innermost.callees or inexact_function(body, innermost.scope)
    return fixed_chunks(operations) if rounds_otherwise and operations <= _MOST_IN_A_VECTOR_LOOP else ""


def _may_be_unrolled(trips: Expr, analysis: LoopAnalysis, costs: Costs) -> bool:
    """Whether the compiler may find that an inner loop is short, and so make straight code of it."""
    if trips == UNKNOWN:  # such as the size of an array expression
        return not analysis.callees and not any(inner.counts for inner in analysis.loop.inner)
    most = costs.size(linear_of(trips), analysis).most
    return most is not None and most <= _WIDEST_VECTOR


def calls_vector_functions(trips: Linear | None, compilation: Compilation) -> bool:
    """Whether the plain build calls the vector functions in a simple loop of so many iterations."""
    if compilation.family != "gnu" or compilation.vectorises is False:
        return False
    level = _USUAL_LEVEL if compilation.optimisation is None else compilation.optimisation
    if level > _USUAL_LEVEL or (level > 0 and compilation.vectorises):
        return True
    if level < _USUAL_LEVEL or compilation.major_version < 12:
        return False
    has_no_remainder = bool(trips and not trips.terms and trips.constant % 4 == 0)
    return has_no_remainder or compilation.major_version >= _TAKES_ANY_COUNT_FROM


def invariant_factors(analysis: LoopAnalysis) -> list[str]:
    """The real scalars that the loop multiplies with each other, and never changes.

    The plain build works out such a product before the loop. A thread can do so only with copies of its own, and would
    otherwise fuse that multiplication with an addition, in place of another.
    """
    invariant = {name for variable, name in analysis.names.items() if _is_invariant(variable, analysis)}
    found: set[str] = set()
    waiting = list(_always_evaluated(s.nested(analysis.loop.statement))) if invariant else []
    while waiting:
        expr = waiting.pop()
        names = {ref.name for ref in references(expr)}
        if isinstance(expr, Op) and expr.op == "*" and names <= invariant:
            found |= names
        else:
            waiting += children(expr)
    return sorted(found)


def _always_evaluated(body: s.Body) -> Iterator[Expr]:
    """The values that each iteration assigns. What stands behind a test may be a placeholder that cannot be read."""
    for statement in body:
        if isinstance(statement, s.Assign):
            yield statement.value
        elif isinstance(statement, s.Do):
            yield from _always_evaluated(statement.body)
        elif any(isinstance(inner, s.Jump) for inner in s.walk((statement,))):
            return


def _is_invariant(variable: Variable, analysis: LoopAnalysis) -> bool:
    is_real = variable.scalar and variable.symbol.type in ("real", "doubleprecision")
    is_plain = variable.symbol.attributes <= {"intent(in)", "intent(inout)", "save", "public", "private"}
    is_in_memory = variable.kind == "dummy" or (variable.kind == "module" and not analysis.callees)
    return is_real and is_plain and is_in_memory and variable not in analysis.body.written
