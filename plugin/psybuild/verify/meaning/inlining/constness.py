"""Whether only the run knows a value, an extent or a length. Where that is in doubt, a compiler may know it."""

from psybuild.fortran.expressions import ONE, Expr, Part, Range, Ref, children, value_of
from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.parsing.declarations import Symbol, character_length
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program import intrinsics
from psybuild.program.array_bounds import declared_bounds
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.expressions.presence import outcome
from psybuild.program.integers.linear import linear_of
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.derived import Member
from psybuild.program.scopes.names import Scope


def varies(expr: Expr, scope: Scope) -> bool:
    if not isinstance(expr, Ref):
        return any(varies(each, scope) for each in children(expr))
    if ("varies", expr) not in scope.known:
        scope.known["varies", expr] = False  # stops the recursion, as in `x(2, size(x, 1))`
        scope.known["varies", expr] = _reference_varies(expr, scope)
    found: bool = scope.known["varies", expr]
    return found


def _reference_varies(ref: Ref, scope: Scope) -> bool:
    if called := callee_of(ref, scope):
        return not called.library or _intrinsic_varies(ref, scope)
    variable = scope.variable(ref.name)
    if any(varies(each, scope) for each in children(ref)):
        return True
    if variable and variable.associate is not None and variable.scope.host:
        return varies(variable.associate, variable.scope.host)
    return bool(variable and variable.seen and not variable.has("parameter"))


def _intrinsic_varies(call: Ref, scope: Scope) -> bool:
    given = intrinsics.by_keyword(call)
    if call.name == "merge" and len(given) == 3:
        sources = {True: varies(given["tsource"], scope), False: varies(given["fsource"], scope)}
        mask = outcome(given["mask"])
        return sources[mask] if mask is not None else varies(given["mask"], scope) or all(sources.values())
    if call.name not in intrinsics.INQUIRY:
        return any(varies(each, scope) for each in call.args)
    subject = value_of(intrinsics.in_standard_order(call).args[0]) if call.args else ONE
    if call.name == "len":
        return length_varies(subject, scope)
    if call.name in (*intrinsics.BOUND_INQUIRIES, "shape", "sizeof", "c_sizeof"):
        extents = varying_extents(subject, scope)
        if "dim" in given and (dimension := constant(given["dim"], scope)):
            extents = extents[dimension - 1 : dimension]
        return any(extents) or ("dim" in given and varies(given["dim"], scope))
    return call.name in intrinsics.GUARDS


def varying_extents(array: Expr, scope: Scope) -> list[bool]:
    """For each dimension of a designator. Empty for any other expression."""
    found = []
    for part, (symbol, home), is_associate in _parts(array, scope):
        rank = len(symbol.shape)
        for dimension, subscript in enumerate((part.args or (Range(),) * rank)[:rank]):
            if isinstance(subscript, Range):
                own = (False, False) if is_associate else _varying_bounds(symbol, dimension, home)
                found.append(_range_varies(subscript, own, scope))
            elif type_of(subscript, scope).rank:
                found.append(any(varying_extents(subscript, scope)))
    return found


def length_varies(string: Expr, scope: Scope) -> bool:
    """False for any expression but a designator."""
    for part, (symbol, home), is_associate in _parts(string, scope)[-1:]:
        substring = (*(part.args or ())[len(symbol.shape) :], Range())[0]
        if symbol.type == "character" and isinstance(substring, Range):
            return _range_varies(substring, (False, not is_associate and _declared_length_varies(symbol, home)), scope)
    return False


def _parts(expr: Expr, scope: Scope) -> list[tuple[Part, Member, bool]]:
    """Each part of a designator, with its declaration, and whether that only stands in for an associate name's."""
    variable = scope.variable(expr.name) if isinstance(expr, Ref) and not callee_of(expr, scope) else None
    if not (variable and isinstance(expr, Ref)):
        return []
    along = enumerate(declarations_along(expr, variable))
    return [(expr.parts[at], member, at == 0 and variable.associate is not None) for at, member in along]


def _varying_bounds(symbol: Symbol, dimension: int, home: Scope) -> tuple[bool, bool]:
    if symbol.attributes & {"allocatable", "pointer"}:
        return True, True
    lower, upper = declared_bounds(symbol, dimension)
    return varies(lower, home), varies(upper, home) if upper else "parameter" not in symbol.attributes


def _declared_length_varies(symbol: Symbol, home: Scope) -> bool:
    length = character_length(symbol)
    if length in ("*", ":"):
        return "parameter" not in symbol.attributes
    try:
        return varies(parse_expression(length), home)
    except Malformed:
        return False


def _range_varies(taken: Range, own: tuple[bool, bool], scope: Scope) -> bool:
    """`own` says whether each of the bounds varies that stand for those left out."""
    if taken.step and varies(taken.step, scope):
        return True
    if taken.lower and taken.upper:  # compilers see that `i:i + 2` has three elements
        span = linear_of(taken.upper) - linear_of(taken.lower)
        return any(varies(term, scope) for term, _ in span.terms)
    bounds = zip((taken.lower, taken.upper), own, strict=True)
    return any(varies(given, scope) if given else is_varying for given, is_varying in bounds)
