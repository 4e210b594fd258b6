"""The type and rank of an expression, as far as the declarations show them."""

from typing import NamedTuple

from psybuild.fortran.expressions import BRACKETS, Expr, Keyword, Literal, Op, Range, Ref, named, value_of
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.program import intrinsics
from psybuild.program.integers.folding import LOGICAL_OPERATORS, RELATIONS
from psybuild.program.scopes.constants import constant, constant_text, type_of_symbol
from psybuild.program.scopes.derived import Member, member, type_named
from psybuild.program.scopes.names import DerivedType, Procedure, Scope, Variable

_NUMERIC = ("integer", "real", "complex")  # an operation has the later type of its operands


class Typed(NamedTuple):
    type: str = ""  # empty if it is not known
    kind: str = ""
    rank: int | None = None
    derived: DerivedType | None = None
    polymorphic: bool = False


def type_of(expr: Expr, scope: Scope) -> Typed:
    if isinstance(expr, Literal):
        return Typed(expr.type, _kind_of_literal(expr, scope), 0)
    if isinstance(expr, Keyword):
        return type_of(expr.value, scope)
    if isinstance(expr, Range):
        return Typed("integer", "", 1)
    if ("typed", expr) not in scope.known:
        scope.known["typed", expr] = Typed()
        scope.known["typed", expr] = _of_operation(expr, scope) if isinstance(expr, Op) else _of_reference(expr, scope)
    found: Typed = scope.known["typed", expr]
    return found


def exact_type(expr: Expr, scope: Scope) -> Typed:
    """The type and kind, or no type if the kind is in doubt. `type_of` gives the default kind for any conversion."""
    found = type_of(expr, scope)
    if isinstance(expr, Op) and found.type in _NUMERIC:
        widest = _promoted([exact_type(each, scope) for each in expr.operands])
        return Typed() if "complex" in (found.type, widest.type) else widest
    if isinstance(expr, Ref) and not expr.bare and scope.find(expr.name) is None and intrinsics.is_intrinsic(expr.name):
        return _exact_result(intrinsics.in_standard_order(expr), found, scope)
    return found if found.kind.isdigit() or not found.kind or found.type == "character" else Typed()


def _exact_result(call: Ref, found: Typed, scope: Scope) -> Typed:
    given = intrinsics.by_keyword(call)
    result = intrinsics.result_of(call.name)
    if "kind" in given:
        kind = constant(given["kind"], scope)
        return found._replace(kind=str(kind)) if kind else Typed()
    if intrinsics.generic_name(call.name) == "dble":
        return found._replace(kind="8")
    if result == "same":
        widest = _promoted([exact_type(value_of(each), scope) for each in call.args])
        return found._replace(kind=widest.kind) if widest.type else Typed()
    return found if given and result in ("integer", "logical", "character") else Typed()


def _kind_of_literal(literal: Literal, scope: Scope) -> str:
    if literal.type == "character":
        return ""
    number, _, kind = literal.text.partition("_")
    if kind:
        return str(constant_text(kind, scope) or kind)
    return "8" if literal.type == "real" and "d" in number else ""


def declared_type(symbol: Symbol, scope: Scope, rank: int | None) -> Typed:
    return Typed(*type_of_symbol(symbol, scope), rank, type_named(symbol, scope), "class" in symbol.attributes)


def declaration_of(variable: Variable) -> Member:
    """A variable's declaration. For an associate name, one is made from the type and rank of its selector."""
    if variable.associate is None or variable.scope.host is None:
        return variable.symbol, variable.scope
    found = type_of(variable.associate, variable.scope.host)
    symbol = Symbol(variable.name, type=found.type if found.rank is not None else "", shape=(":",) * (found.rank or 0))
    symbol.kind = found.derived.name if found.derived else found.kind
    symbol.attributes = frozenset(["class"] if found.polymorphic else [])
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
    return declared_type(symbol, home, _designator_rank(ref, along, scope))


def _designator_rank(ref: Ref, along: list[Member], scope: Scope) -> int | None:
    total = 0
    for part, (declared, _) in zip(ref.parts, along, strict=True):
        if part.args is None:
            total += len(declared.shape)
            continue
        for subscript in part.args[: len(declared.shape)]:  # a substring's range may follow
            rank = type_of(subscript, scope).rank
            if rank is None:
                return None
            total += min(rank, 1)
    return total


def _of_result(function: Scope, call: Ref, scope: Scope) -> Typed:
    result = function.variable(function.unit.result) if function.unit.result else None
    if result is None:
        return Typed()
    elemental = "elemental" in function.unit.prefix
    return declared_type(
        result.symbol, function, _highest_rank(call.args, scope) if elemental else len(result.symbol.shape)
    )


def _highest_rank(operands: tuple[Expr, ...], scope: Scope) -> int | None:
    ranks = [type_of(operand, scope).rank for operand in operands]
    return max((rank for rank in ranks if rank), default=None if None in ranks else 0)


def _of_intrinsic(call: Ref, scope: Scope) -> Typed:
    call = intrinsics.in_standard_order(call)
    return _intrinsic_type(call, scope)._replace(rank=_intrinsic_rank(call, scope))


def _intrinsic_type(call: Ref, scope: Scope) -> Typed:
    result = intrinsics.result_of(call.name)
    if result == "unknown":
        return Typed()
    if result not in ("same", "first", "product"):
        return Typed(result)
    first = type_of(call.args[0], scope) if call.args else Typed()
    if result == "product" and first.type != "logical":
        return _promoted([type_of(arg, scope) for arg in call.args])
    if call.name == "abs" and first.type == "complex":
        return first._replace(type="real")
    return first._replace(kind="") if "kind" in intrinsics.by_keyword(call) else first


def _intrinsic_rank(call: Ref, scope: Scope) -> int | None:
    given = intrinsics.by_keyword(call)
    if call.name in intrinsics.ELEMENTAL:
        return _highest_rank(call.args, scope)
    if call.name in ("lbound", "ubound", "shape"):
        return 0 if "dim" in given else 1
    if call.name in intrinsics.INQUIRY or call.name in ("trim", "repeat"):
        return 0
    if not given:
        return None
    rank = type_of(call.args[0], scope).rank
    if call.name in intrinsics.SCALAR_WITHOUT_DIM:
        # In `sum(a, mask)`, the mask stands in the place of `dim`.
        has_dimension = "dim" in given and type_of(given["dim"], scope).type != "logical"
        return None if has_dimension and rank != 1 else 0
    if call.name == "reshape":
        extents = extents_in(given["shape"], scope) if "shape" in given else ()
        return len(extents) or None
    if call.name == "spread":
        return None if rank is None else rank + 1
    return rank if call.name in intrinsics.REARRANGING else None


def extents_in(shape: Expr, scope: Scope) -> tuple[Expr, ...]:
    """The scalars that a shape such as `[n, m]` or `shape(a)` is made of. Empty for any other."""
    if isinstance(shape, Op):
        is_list = shape.op == "[]" and _highest_rank(shape.operands, scope) == 0
        return shape.operands if is_list else ()
    if not (isinstance(shape, Ref) and shape.args and shape == named("shape", shape.args[0])):
        return ()
    if scope.find("shape") or scope.find("size"):
        return ()
    array = shape.args[0]
    dimensions = range(1, (type_of(array, scope).rank or 0) + 1)
    return tuple(named("size", array, Literal(str(dimension), "integer")) for dimension in dimensions)


def _of_operation(op: Op, scope: Scope) -> Typed:
    operands = [type_of(operand, scope) for operand in op.operands]
    if op.op == BRACKETS:
        return operands[0]
    if op.op in ("[]", "implied do"):
        return (operands[0] if operands else Typed())._replace(rank=1)
    if op.op == "complex":
        return Typed("complex", "", 0)
    rank = _highest_rank(op.operands, scope)
    if op.op == "?" or any(each.type == "type" for each in operands):
        return Typed()
    if op.op in RELATIONS or op.op in LOGICAL_OPERATORS:
        return Typed("logical", "", rank)
    if op.op == "//":
        return Typed("character", "", rank)
    if op.op[0] == ".":  # a defined operator
        return Typed()
    return _promoted(operands)._replace(rank=rank)


def _promoted(operands: list[Typed]) -> Typed:
    """The type and kind of an arithmetic operation on these operands."""
    if not operands or not all(each.type in _NUMERIC for each in operands):
        return Typed()
    return max(operands, key=lambda each: (_NUMERIC.index(each.type), each.kind.zfill(2)))
