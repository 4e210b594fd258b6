"""Keeps the bits of a threaded loop the same on any number of threads, and those of the plain build where it can.

The vector forms of `exp`, `pow` and the like round otherwise than the scalar ones. So it matters which iterations the
compiler gives to them.
"""

import re

from psybuild.annotate.study import Study
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Ref, children, references
from psybuild.program.callees import callee_of
from psybuild.program.expression_types import type_of
from psybuild.program.linear import Linear
from psybuild.program.names import Scope, Variable, scoped
from psybuild.toolchain.compilation import Compilation

_INEXACT = re.compile(r"[cd]?(a?(sin|cos|tan)h?|atan2|exp|a?log(10)?|erfc?|hypot)")
_WIDEST_VECTOR = 16  # elements
_CHUNK_WORK = 8_000  # operations that make the cost of starting a chunk negligible
_MOST_IN_A_VECTOR_LOOP = 4_000  # operations in one iteration
_USUAL_LEVEL = 2
_TAKES_ANY_COUNT_FROM = 15  # the version of gfortran that vectorises a loop of unknown length at -O2


def inexact_function(body: s.Body, scope: Scope) -> str:
    """A function in the statements whose vector form may give different bits, or empty if there is none."""
    waiting = [(expr, inner) for x, inner in scoped(body, scope) for expr in s.expressions(x)]
    while waiting:
        expr, inner = waiting.pop()
        if is_inexact(expr, inner):
            return expr.name if isinstance(expr, Ref) else "**"
        waiting += [(child, inner) for child in children(expr)]
    return ""


def is_inexact(expr: Expr, scope: Scope) -> bool:
    if isinstance(expr, Op):
        return expr.op == "**" and type_of(expr.operands[1], scope).type != "integer"
    callee = callee_of(expr, scope) if isinstance(expr, Ref) and _INEXACT.fullmatch(expr.name) else None
    return bool(callee and callee.library)


def fixed_chunks(operations: float) -> str:
    """A schedule whose chunks are whole vectors and do not depend on the threads, for iterations of this much work.

    With the usual schedule, the last few iterations of each thread would go to the scalar function.
    """
    size = _WIDEST_VECTOR
    while size * max(operations, 1) < _CHUNK_WORK:
        size *= 2
    return f"static,{size}"


def chunks_for(innermost: Study) -> str:
    """The schedule that a loop needs, if it may become one vector loop with such a function in it; otherwise empty."""
    operations = innermost.work.get((), 0)
    if innermost.work.keys() - {()} or operations > _MOST_IN_A_VECTOR_LOOP:
        return ""
    body = tuple(x for x, _ in innermost.statements)
    if innermost.callees or inexact_function(body, innermost.scope):  # a callee may be inlined
        return fixed_chunks(operations)
    return ""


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


def steady_factors(study: Study) -> list[str]:
    """The real scalars that the loop multiplies with each other, and never changes.

    The plain build works out such a product before the loop. A thread can do so only with copies of its own, and would
    otherwise fuse that multiplication with an addition, in place of another.
    """
    steady = {name for variable, name in study.names.items() if _is_steady(variable, study)}
    found: set[str] = set()
    waiting = [expr for x, _ in study.statements for expr in s.expressions(x)] if steady else []
    while waiting:
        expr = waiting.pop()
        names = {ref.name for ref in references(expr)}
        if isinstance(expr, Op) and expr.op == "*" and names <= steady:
            found |= names
        else:
            waiting += children(expr)
    return sorted(found)


def _is_steady(variable: Variable, study: Study) -> bool:
    is_real = variable.scalar and variable.symbol.type in ("real", "doubleprecision")
    is_plain = variable.symbol.attributes <= {"intent(in)", "intent(inout)", "save", "public", "private"}
    is_in_memory = variable.kind == "dummy" or (variable.kind == "module" and not study.callees)
    return is_real and is_plain and is_in_memory and variable not in study.body.written
