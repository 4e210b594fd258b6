"""What a callee's statements take from their surroundings, other than by name."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, children
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import Scope, scoped
from psybuild.verify.meaning.specification.origins import identity
from psybuild.verify.meaning.storage.routine import Unproven

_NUMERIC = {"integer", "real", "complex"}
_LOGICAL = (".and.", ".or.", ".not.", ".eqv.", ".neqv.")
_NOT_OPERATORS = ("()", "[]", "?", "complex", "implied do")


def check_setting(callee: Scope, scope: Scope) -> None:
    name = callee.unit.name
    if _semantic_flags(callee) != _semantic_flags(scope):
        raise Unproven(f"'{name}' is compiled with other flags")
    if callee.unit.entries or callee.declarations.incomplete or any(line.conditional for line in callee.unit.lines):
        raise Unproven(f"not all of '{name}' is known")
    for x, inner in scoped(callee.unit.body, callee):
        if isinstance(x, s.Call) and x.callee.name.startswith("ieee_"):
            raise Unproven(f"the floating-point modes and flags are put back when '{name}' returns")
        if isinstance(x, s.Construct) or (isinstance(x, s.Action) and x.keyword == s.UNMODELLED):
            raise Unproven(f"'{name}' has a directive, or a statement whose effect is not known")
        if isinstance(x, s.Assign) and not x.pointer:
            _check_operation("assignment(=)", (x.target, x.value), inner, scope)
        for expr in s.expressions(x):
            _check_operators(expr, inner, scope)


def _semantic_flags(scope: Scope) -> tuple[object, ...]:
    flags = scope.program.others.compilation(scope.program.file_of(scope.unit))
    arithmetic = flags.optimisation, flags.reorders_arithmetic, flags.vector_library
    return flags.dialect, flags.standard, flags.extensions, flags.initialises_locals, arithmetic


def _check_operators(expr: Expr, was: Scope, now: Scope) -> None:
    if isinstance(expr, Op) and expr.op not in _NOT_OPERATORS:
        _check_operation(f"operator({expr.op})", expr.operands, was, now)
    for child in children(expr):
        _check_operators(child, was, now)


def _check_operation(generic: str, operands: tuple[Expr, ...], was: Scope, now: Scope) -> None:
    """Checks that an operation which a generic interface may define has the same one in both scopes."""
    ours = was.find(generic)
    theirs = now.find(generic)
    is_in_sight = not (was.open or now.open) or (was.unit.top is now.unit.top and _uses_nothing(was))
    if is_in_sight and identity(ours) == identity(theirs) and (ours is None or identity(ours)):
        return
    types = {type_of(each, was).type for each in operands}
    operator = generic.removeprefix("operator(").removesuffix(")")
    if operator in _LOGICAL:
        is_intrinsic = types == {"logical"}
    elif operator[0] == ".":
        is_intrinsic = False
    else:
        is_copy = generic == "assignment(=)" and types == {"logical"}
        is_on_text = types == {"character"} and operator not in ("+", "-", "*", "/", "**")
        is_intrinsic = is_copy or is_on_text or (types <= _NUMERIC and operator != "//")
    if not is_intrinsic:
        raise Unproven(f"{generic} may not mean here what it means in '{was.unit.name}'")


def _uses_nothing(scope: Scope) -> bool:
    return not scope.routine.declarations.wildcards
