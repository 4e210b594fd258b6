"""Whether a name in the caller means what another meant in the callee, for all but the callee's own variables."""

import re

from psybuild.fortran.lexing.text import NAME
from psybuild.fortran.parsing.declarations import Symbol, character_length
from psybuild.fortran.parsing.expression_parser import TOKEN
from psybuild.program import intrinsics
from psybuild.program.expressions.callees import called_names, is_declared_external
from psybuild.program.scopes.known_modules import is_known_module
from psybuild.program.scopes.names import DerivedType, Procedure, Scope, Variable
from psybuild.program.scopes.unseen_names import unseen_owners
from psybuild.program.scopes.visible_intrinsics import is_used_as_variable
from psybuild.verify.meaning.specification.origins import identity, implicit_rule

_NAME = re.compile(NAME)
_TYPE_KEYWORDS = ("integer", "doubleprecision", "complex", "character")  # the others are intrinsics too


def same_meaning(old: str, was: Scope, new: str, now: Scope, is_called: bool = False) -> bool:
    if _has_no_interface(old, was, is_called):
        return old == new and _has_no_interface(new, now, is_called) and _same_procedure(old, was, now, is_called)
    ours = was.lookup(old)
    theirs = now.lookup(new)
    if isinstance(ours, Variable) and isinstance(theirs, Variable):
        if ours.kind == "unknown":
            owners = unseen_owners(old, was)
            is_theirs = implicit_rule(old, was.routine) is None or all(map(is_known_module, owners))
            return is_theirs and ours.identity == theirs.identity and {*owners} == {*unseen_owners(new, now)}
        if ours.seen and ours.has("parameter") and ours.identity != theirs.identity:
            return theirs.has("parameter") and _same_constant(ours, theirs)
        return ours.identity == theirs.identity
    if isinstance(ours, Procedure) and isinstance(theirs, Procedure):
        is_known = bool(ours.specifics) and not (ours.abstract or theirs.abstract or is_declared_external(new, now))
        return is_known and ours.generic == theirs.generic and identity(ours) == identity(theirs)
    if isinstance(ours, DerivedType) and isinstance(theirs, DerivedType):
        constructors = [{each.key for each in derived.constructors} for derived in (ours, theirs)]
        return identity(ours) == identity(theirs) and constructors[0] == constructors[1]
    return False


def _has_no_interface(name: str, scope: Scope, is_called: bool) -> bool:
    """Whether the name is an intrinsic, an external that at most has a type, or something of an unseen module's."""
    entity = scope.find(name)
    if is_declared_external(name, scope):
        return True
    if isinstance(entity, Variable) and entity.seen and is_called:
        is_only_typed = entity.scalar and entity.scope.unit.is_routine and not entity.symbol.attributes
        is_data = entity.scope.is_dummy(name) or entity.symbol.common or is_used_as_variable(name, scope)
        return is_only_typed and not is_data
    return is_called and entity is None


def _same_procedure(name: str, was: Scope, now: Scope, is_called: bool) -> bool:
    is_external = [is_declared_external(name, scope) for scope in (was, now)]
    if is_external[0] != is_external[1] and (intrinsics.knows(name) or not is_called):
        return False
    may_be_implicit = not is_external[1] and implicit_rule(name, now.routine) is not None
    if may_be_implicit and is_used_as_variable(name, now):
        return False
    owners = [set() if _symbol(name, scope) else {*unseen_owners(name, scope)} for scope in (was, now)]
    if owners[0] != owners[1]:
        return False
    if owners[0] or (intrinsics.knows(name) and not is_external[0]):
        return True
    if not called_names(was).get(name):
        declared = _symbol(name, now)
        return not (is_called and declared and declared[0].type)
    ours = _result(name, was)
    theirs = _result(name, now)
    return bool(ours and theirs and same_type(*ours, *theirs))


def _symbol(name: str, scope: Scope | None) -> tuple[Symbol, Scope] | None:
    while scope and scope.unit.is_routine:
        if name in scope.declarations.symbols:
            return scope.declarations.symbols[name], scope
        scope = scope.host
    return None


def _result(function: str, scope: Scope) -> tuple[Symbol, Scope] | None:
    """The declaration that gives an external function its type; None if nothing does."""
    declared = _symbol(function, scope)
    if declared and declared[0].type:
        return declared
    rule = implicit_rule(function, scope.routine)
    return (Symbol(function, type=rule[0], kind=rule[1]), scope) if rule else None


def _same_constant(ours: Variable, theirs: Variable) -> bool:
    was = ours.symbol
    now = theirs.symbol
    pairs = ((was.initial, now.initial), (",".join(was.shape), ",".join(now.shape)))
    is_alike = all(same_text(old, ours.scope, new, theirs.scope) for old, new in pairs)
    return is_alike and same_type(was, ours.scope, now, theirs.scope)


def same_type(old: Symbol, was: Scope, new: Symbol, now: Scope) -> bool:
    kinds = [character_length(each) if each.type == "character" else each.kind for each in (old, new)]
    return old.type == new.type and same_text(kinds[0], was, kinds[1], now)


def same_text(old: str, was: Scope, new: str, now: Scope) -> bool:
    """Whether two parts of declarations are the same word for word, with names that mean the same."""
    ours = TOKEN.findall(old)
    theirs = TOKEN.findall(new)
    if len(ours) != len(theirs):
        return False
    for before, word, after, other in zip(["", *ours], ours, [*ours[1:], ""], theirs, strict=False):
        if _NAME.fullmatch(word) and before != "%" and after != "=" and not _is_keyword(word, was):
            is_same = same_meaning(word, was, other, now, is_called=after == "(")
        else:
            is_same = _same_literal(word, was, other, now)
        if not is_same:
            return False
    return True


def _is_keyword(word: str, scope: Scope) -> bool:
    return word in (*_TYPE_KEYWORDS, "real", "logical") and scope.find(word) is None


def _same_literal(old: str, was: Scope, new: str, now: Scope) -> bool:
    (value, _, kind) = old.partition("_")
    (other_value, _, other_kind) = new.partition("_")
    if _NAME.fullmatch(kind) and not _NAME.fullmatch(old):
        return value == other_value and bool(other_kind) and same_meaning(kind, was, other_kind, now)
    return old == new and not ("'" in old and _NAME.fullmatch(value))
