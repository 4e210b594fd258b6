"""The type and rank of an expression, as far as the declarations show them."""

from typing import NamedTuple

from psybuild.fortran.declarations import Symbol
from psybuild.fortran.expressions import BRACKETS, Expr, Keyword, Literal, Op, Range, Ref, named, value_of
from psybuild.program import intrinsics
from psybuild.program.constants import constant_text, type_of_symbol
from psybuild.program.derived import Member, member, type_named
from psybuild.program.names import DerivedType, Procedure, Scope, Variable

_ORDER = ("integer", "real", "complex")
_ALL = Literal(".true.", "logical")  # as a mask
_LOGICAL = ("==", "/=", "<", "<=", ">", ">=", ".and.", ".or.", ".not.", ".eqv.", ".neqv.")


class Typed(NamedTuple):
    type: str = ""  # empty if it is not known
    kind: str = ""
    rank: int | None = None
    derived: DerivedType | None = None
    polymorphic: bool = False


def type_of(expr: Expr, scope: Scope) -> Typed:
    if isinstance(expr, Literal):
        number, _, kind = expr.text.partition("_")
        if expr.type == "character":
            return Typed(expr.type, "", 0)
        double = "8" if expr.type == "real" and "d" in number else ""
        return Typed(expr.type, str(constant_text(kind, scope) or kind) if kind else double, 0)
    if isinstance(expr, Keyword):
        return type_of(expr.value, scope)
    if isinstance(expr, Range):
        return Typed("integer", "", 1)
    if ("typed", expr) not in scope.known:
        scope.known["typed", expr] = Typed()
        scope.known["typed", expr] = _of_operation(expr, scope) if isinstance(expr, Op) else _of_reference(expr, scope)
    found: Typed = scope.known["typed", expr]
    return found


def declared_type(symbol: Symbol, scope: Scope, rank: int | None) -> Typed:
    return Typed(*type_of_symbol(symbol, scope), rank, type_named(symbol, scope), "class" in symbol.attributes)


def declaration_of(variable: Variable) -> Member:
    """A variable's declaration. For an associate name, one is made from the type and rank of its selector."""
    if variable.associate is None or variable.scope.host is None:
        return variable.symbol, variable.scope
    found = type_of(variable.associate, variable.scope.host)
    symbol = Symbol(variable.name, type=found.type if found.rank is not None else "", shape=(":",) * (found.rank or 0))
    symbol.kind = found.derived.name if found.derived else found.kind
    symbol.attributes = {"class"} if found.polymorphic else set()
    return symbol, found.derived.scope if found.derived else variable.scope


def declarations_along(ref: Ref, variable: Variable) -> list[Member]:
    """The declaration of each part of a designator, up to the first that cannot be seen."""
    found = [declaration_of(variable)]
    for part in ref.parts[1:]:
        if (inner := member(found[-1], part.name)) is None:
            break
        found.append(inner)
    return found


def _of_reference(ref: Ref, scope: Scope) -> Typed:
    entity = scope.find(ref.name)
    if entity is None and len(ref.parts) == 1 and not ref.bare and intrinsics.is_intrinsic(ref.name):
        return _of_intrinsic(ref, scope)
    entity = entity or scope.lookup(ref.name)
    if isinstance(entity, DerivedType):
        return Typed() if entity.constructors else Typed("type", entity.name, 0, entity)
    if isinstance(entity, Procedure):
        results = {_of_result(each, ref, scope) for each in entity.specifics}
        return results.pop() if len(results) == 1 and not ref.bare else Typed()
    if not isinstance(entity, Variable):
        return Typed()
    along = declarations_along(ref, entity)
    symbol, home = along[-1]
    if len(along) < len(ref.parts) or not symbol.type or "external" in symbol.attributes:
        return Typed()
    ranks = [
        _subscript_rank(part.args[: len(declared.shape)], scope) if part.args is not None else len(declared.shape)
        for part, (declared, _) in zip(ref.parts, along, strict=True)
    ]
    return declared_type(symbol, home, None if None in ranks else sum(rank or 0 for rank in ranks))


def _subscript_rank(args: tuple[Expr, ...], scope: Scope) -> int | None:
    ranks = [type_of(arg, scope).rank for arg in args]
    return None if None in ranks else sum(map(bool, ranks))


def _of_result(function: Scope, call: Ref, scope: Scope) -> Typed:
    result = function.variable(function.unit.result) if function.unit.result else None
    if result is None:
        return Typed()
    elemental = "elemental" in function.unit.prefix
    return declared_type(result.symbol, function, _widest(call.args, scope) if elemental else len(result.symbol.shape))


def _widest(operands: tuple[Expr, ...], scope: Scope) -> int | None:
    ranks = [type_of(operand, scope).rank for operand in operands]
    return max((rank for rank in ranks if rank), default=None if None in ranks else 0)


def _of_intrinsic(call: Ref, scope: Scope) -> Typed:
    first = type_of(value_of(call.args[0]), scope) if call.args else Typed()
    spelt = intrinsics.result_type(call.name)
    result = Typed(spelt) if spelt else Typed() if call.name in ("transfer", "null") else first._replace(rank=None)
    result = result._replace(type="real") if call.name == "abs" and first.type == "complex" else result
    if call.name in intrinsics.ELEMENTAL:
        return result._replace(rank=_widest(call.args, scope))
    if call.name in ("lbound", "ubound", "shape"):
        return result._replace(rank=int(len(call.args) == 1 or call.name == "shape"))
    if call.name in intrinsics.REARRANGING:
        return _rearranged(call, scope)
    given = intrinsics.by_keyword(call)
    has_no_dimension = len(call.args) == 1 or (given and type_of(given.get("dim", _ALL), scope).type == "logical")
    reduces_all = call.name in (*intrinsics.REDUCING, "norm2") and (has_no_dimension or first.rank == 1)
    return result._replace(rank=0) if reduces_all or call.name in (*intrinsics.INQUIRY, "trim", "repeat") else result


def _rearranged(call: Ref, scope: Scope) -> Typed:
    given = intrinsics.by_keyword(call)
    source, shape = given.get("source") or given.get("array") or given.get("matrix"), given.get("shape")
    found = type_of(source, scope) if source else Typed()
    if call.name != "reshape":
        return found._replace(rank=None if found.rank is None else found.rank + (call.name == "spread"))
    return found._replace(rank=len(extents_in(shape, scope)) or None) if shape else Typed()


def extents_in(shape: Expr, scope: Scope) -> tuple[Expr, ...]:
    """The scalars that a shape such as `[n, m]` or `shape(a)` is made of. Empty for any other."""
    if isinstance(shape, Op):
        return shape.operands if shape.op == "[]" and _widest(shape.operands, scope) == 0 else ()
    if (
        not isinstance(shape, Ref)
        or shape != named("shape", *shape.args[:1])
        or any(map(scope.find, ("shape", "size")))
    ):
        return ()
    rank = type_of(shape.args[0], scope).rank if shape.args else 0
    return tuple(named("size", shape.args[0], Literal(str(n + 1), "integer")) for n in range(rank or 0))


def _of_operation(op: Op, scope: Scope) -> Typed:
    operands = [type_of(operand, scope) for operand in op.operands]
    if op.op == BRACKETS:
        return operands[0]
    if op.op in ("[]", "implied do"):
        return (operands[0] if operands else Typed())._replace(rank=1)
    if op.op == "complex":
        return Typed("complex", "", 0)
    rank = _widest(op.operands, scope)
    if op.op == "?" or any(each.type == "type" for each in operands):
        return Typed()
    if op.op in _LOGICAL or op.op == "//":
        return Typed("character" if op.op == "//" else "logical", "", rank)
    if op.op[0] == "." or not all(each.type in _ORDER for each in operands):
        return Typed(rank=None if op.op[0] == "." else rank)
    widest = max(operands, key=lambda each: (_ORDER.index(each.type), each.kind.zfill(2)))
    return widest._replace(rank=rank)
