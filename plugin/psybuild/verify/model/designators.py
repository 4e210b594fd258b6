"""Whether `x(i)` or `x%y(i)` is data or a call, which Fortran's syntax does not say."""

import re
from dataclasses import dataclass
from functools import lru_cache

from psybuild.fortran.expressions import Expr, Keyword, Literal, Range, Ref, references
from psybuild.fortran.statements import Assign, Construct, expressions, walk
from psybuild.fortran.units import Unit
from psybuild.verify.model import library
from psybuild.verify.model.components import component
from psybuild.verify.model.names import DerivedType, Entity, Procedure, Scope, Variable


@dataclass(frozen=True)
class Callee:
    name: str
    specifics: tuple[Scope, ...] = ()  # empty if it is unseen
    library: bool = False  # an intrinsic, or part of a runtime whose effects are known
    bound: bool = False  # type-bound: everything before the last part is its object
    maybe_data: bool = False  # for all we can see, it is an array
    pure: bool = False  # its body is unseen, but its interface promises this
    passed: str | None = None  # the dummy that a type-bound call's object is given to; "" for the first

    def actuals(self, specific: Scope, ref: Ref) -> dict[str, Expr]:
        """What each dummy argument is given."""
        args, dummies = list(ref.args), list(specific.unit.arguments)
        given: dict[str, Expr] = {}
        if self.passed is not None and dummies:
            given[dummies.pop(dummies.index(self.passed) if self.passed in dummies else 0)] = Ref(ref.parts[:-1])
        given |= {name: arg for name, arg in zip(dummies, args, strict=False) if not isinstance(arg, Keyword)}
        return given | {arg.name: arg.value for arg in args if isinstance(arg, Keyword) and arg.name in dummies}


def callee_of(ref: Ref, scope: Scope, fetch: bool, statement: bool = False) -> Callee | None:
    """What the reference calls, or None if it is data. Without `fetch`, no other module is read."""
    last = ref.parts[-1]
    if last.args is None and not statement:
        return None
    if len(ref.parts) > 1:
        return _bound(ref, scope, fetch, statement)
    entity: Entity | None = scope.find(ref.name, False)
    declared = isinstance(entity, Variable) and entity.kind != "imported"
    symbol = entity.symbol if isinstance(entity, Variable) and declared and not statement else None
    if symbol and (symbol.shape or not symbol.type or _has_range(ref)):
        return None
    redefined = isinstance(entity, Procedure) and any(map(_has_body, entity.specifics))
    imported = isinstance(entity, Variable) and not declared and not library.is_runtime(ref.name)
    if library.knows(ref.name) and not (redefined or imported):
        return Callee(ref.name, library=True)
    if (entity is None and ref.name in scope.program.externals) or declared:
        entity = scope.external(ref.name)
    elif entity is None:
        entity = scope.lookup(ref.name) if scope.open else scope.external(ref.name)
    if isinstance(entity, Variable):
        if not statement and _evidently_data(ref, scope.unit):
            return None
        entity = scope.program.resolve(entity) if fetch else entity
    if isinstance(entity, Procedure):
        specifics = [specific for specific in entity.specifics if _accepts(specific, ref.args)]
        if len(specifics) > 1:
            specifics = [specific for specific in specifics if _fits(specific, ref, scope)] or specifics
        return Callee(ref.name, tuple(specifics))
    if isinstance(entity, DerivedType):
        return Callee(ref.name, library=True)
    if entity.kind in ("imported", "unknown") or statement:
        return Callee(ref.name, maybe_data=not statement and _could_subscript(ref))
    return None


def _has_body(scope: Scope) -> bool:
    return not scope.unit.interface_only


def _bound(ref: Ref, scope: Scope, fetch: bool, statement: bool) -> Callee | None:
    name = ref.parts[-1].name
    if library.is_lfric_method(name):
        return Callee(name, library=True, bound=True)
    if not statement:
        base = scope.lookup(ref.name)
        if _evidently_data(ref, scope.unit) or not isinstance(base, Variable) or is_proxy(base):
            return None
        if component(base, tuple(part.name for part in ref.parts[1:]), fetch):
            return None
    return _binding(ref, scope, fetch) or Callee(name, bound=True, maybe_data=not statement and _could_subscript(ref))


def _binding(ref: Ref, scope: Scope, fetch: bool) -> Callee | None:
    """The procedure behind `x%name()`, unless an extension of the type could override it."""
    base, name = scope.lookup(ref.name), ref.parts[-1].name
    if len(ref.parts) != 2 or not isinstance(base, Variable) or base.symbol.type != "type" or base.has("class"):
        return None
    derived = base.scope.find(base.symbol.kind, fetch)
    for line in derived.scope.unit.types[derived.name] if isinstance(derived, DerivedType) else ():
        found = re.fullmatch(r"procedure(?:(,.*)?::)?([\w,=>]+)", line.text)
        for binding, _, target in (item.partition("=>") for item in found[2].split(",")) if found else ():
            assert found and isinstance(derived, DerivedType)
            if binding == name and isinstance(procedure := derived.scope.find(target or name, fetch), Procedure):
                attributes = found[1] or ""
                passed = None if "nopass" in attributes else "".join(re.findall(r"pass\((\w+)", attributes))
                return Callee(name, procedure.specifics, bound=True, passed=passed)
    return None


def is_proxy(variable: Variable) -> bool:
    """An LFRic field or operator proxy. By LFRic's rules, two proxies never share their data."""
    return bool(re.search(r"(field|operator)\w*_proxy_type", variable.symbol.kind))


def _has_range(ref: Ref) -> bool:
    return any(isinstance(arg, Range) for arg in ref.args)


def _could_subscript(ref: Ref) -> bool:
    odd = (isinstance(arg, Keyword) or (isinstance(arg, Literal) and arg.type != "integer") for arg in ref.args)
    return bool(ref.args) and not any(odd)


def _evidently_data(ref: Ref, unit: Unit) -> bool:
    return _has_range(ref) or _path(ref) in _data_names(unit)


def _path(ref: Ref) -> str:
    return "%".join(part.name for part in ref.parts)


@lru_cache(maxsize=256)
def _data_names(unit: Unit) -> set[str]:
    """Names that the routine assigns, takes a section of or lists in a clause: those cannot be functions."""
    names: set[str] = set()
    for statement in walk(unit.body):
        names.update(_path(ref) for ref in references(*expressions(statement)) if _has_range(ref))
        if isinstance(statement, Assign):
            names.add(_path(statement.target))
        elif isinstance(statement, Construct):
            names.update(statement.directive.items("shared", "private", "firstprivate", "present", "copyin", "map"))
    return names


def _accepts(callee: Scope, args: tuple[Expr, ...]) -> bool:
    dummies, symbols = callee.unit.arguments, callee.declarations.symbols
    required = [name for name in dummies if name not in symbols or "optional" not in symbols[name].attributes]
    keywords = all(arg.name in dummies for arg in args if isinstance(arg, Keyword))
    return keywords and len(required) <= len(args) <= len(dummies)


def _fits(specific: Scope, ref: Ref, scope: Scope) -> bool:
    """Whether the arguments whose type and rank are evident suit this member of a generic."""
    for name, actual in Callee("").actuals(specific, ref).items():
        dummy = specific.declarations.symbols.get(name)
        found = scope.lookup(actual.name) if isinstance(actual, Ref) and len(actual.parts) == 1 else None
        if isinstance(actual, Literal):
            kind, rank = actual.type, 0
        elif isinstance(actual, Ref) and isinstance(found, Variable) and (actual.bare or found.symbol.shape):
            kind = found.symbol.type
            rank = len(found.symbol.shape) if actual.bare else sum(isinstance(arg, Range) for arg in actual.args)
        else:
            continue
        ranked = "elemental" not in specific.unit.prefix and dummy and dummy.shape != ("..",)
        if dummy and kind and dummy.type and dummy.kind != "*":
            types = {each.replace("doubleprecision", "real") for each in (kind, dummy.type)}
            if len(types) > 1 or (ranked and rank != len(dummy.shape)):
                return False
    return True
