"""Whether `x(i)` or `x%y(i)` is data or a call, which Fortran's syntax does not say, and what it calls."""

import re
from dataclasses import dataclass, replace

from psybuild.fortran.expressions import Expr, Keyword, Literal, Range, Ref, references
from psybuild.fortran.statements import Assign, Call, Construct, expressions, walk
from psybuild.program import intrinsics, libraries
from psybuild.program.expressions.expression_types import Typed, declarations_along, declared_type, type_of
from psybuild.program.scopes.derived import Binding, definition, lineage
from psybuild.program.scopes.names import DerivedType, Procedure, Scope, Variable, scoped
from psybuild.program.scopes.unseen_names import unseen_owner


@dataclass(frozen=True)
class Callee:
    """What a call or function reference resolves to."""

    name: str
    specifics: tuple[Scope, ...] = ()  # the procedures that it may resolve to; empty if none can be seen
    library: bool = False  # an intrinsic, or part of a runtime whose effects are known
    bound: bool = False  # type-bound: everything before the last part is its object
    maybe_data: bool = False  # its declaration cannot be seen, so it may be an array and not a function
    abstract: bool = False  # the specifics only give its interface: it is a dummy, a pointer or may be overridden
    passed: str | None = None  # the dummy that a type-bound call's object is given to; "" for the first
    described: libraries.LibraryRoutine | None = None  # a known library's table stands in for its unseen body

    def actuals(self, specific: Scope, ref: Ref) -> dict[str, Expr]:
        """The actual argument for each dummy argument, by the dummy's name."""
        args = list(ref.args)
        dummies = list(specific.unit.arguments)
        given: dict[str, Expr] = {}
        if self.passed is not None and dummies:
            given[dummies.pop(dummies.index(self.passed) if self.passed in dummies else 0)] = Ref(ref.parts[:-1])
        given |= {name: arg for name, arg in zip(dummies, args, strict=False) if not isinstance(arg, Keyword)}
        return given | {arg.name: arg.value for arg in args if isinstance(arg, Keyword) and arg.name in dummies}


def callee_of(ref: Ref, scope: Scope, statement: bool = False) -> Callee | None:
    """What the reference calls, or None if it is data."""
    if ref.parts[-1].args is None and not statement:
        return None
    entity = scope.found.get(ref.name)
    if isinstance(entity, Variable) and entity.symbol.shape and len(ref.parts) == 1 and not statement:
        return None
    key = ("callee", ref, statement)
    if key not in scope.known:
        scope.known[key] = _bound(ref, scope, statement) if ref.parts[1:] else _named(ref, scope, statement)
    found: Callee | None = scope.known[key]
    return found


def _named(ref: Ref, scope: Scope, statement: bool) -> Callee | None:
    found = _declared(ref, scope, statement)
    if found is None or found.library or any(not each.unit.interface_only for each in found.specifics):
        return found
    described = _described(ref, scope)
    return Callee(ref.name, described=described) if described else found


def _described(ref: Ref, scope: Scope) -> libraries.LibraryRoutine | None:
    """The table's entry for a procedure that has no body in the build, unless the name may mean something else."""
    routine = libraries.routine_named(ref.name)
    entity = scope.find(ref.name)
    if routine is None or scope.routine.is_dummy(ref.name) or scope.external(ref.name).specifics:
        return None
    if isinstance(entity, Variable) and not entity.seen:
        is_foreign = not libraries.library_of_module(entity.module)
    else:
        is_foreign = entity is None and scope.open
    if is_foreign and not routine.is_listed:
        return None
    # The short names of BLAS are not reserved, so the arguments must fit too.
    return None if routine.library == "BLAS" and len(ref.args) != len(routine.parameters) else routine


def _declared(ref: Ref, scope: Scope, statement: bool) -> Callee | None:
    name = ref.name
    entity = scope.find(ref.name)
    if isinstance(entity, DerivedType):
        chosen = choose(Callee(name, entity.constructors), ref, scope)
        return chosen if chosen.specifics else Callee(name, library=True)
    if isinstance(entity, Procedure):
        chosen = choose(Callee(name, entity.specifics, abstract=entity.abstract), ref, scope)
        has_body = any(not each.unit.interface_only for each in chosen.specifics)
        extends = entity.generic and entity.specifics and not chosen.specifics and intrinsics.is_intrinsic(name)
        return Callee(name, library=True) if extends or (intrinsics.is_runtime(name) and not has_body) else chosen
    if isinstance(entity, Variable) and entity.seen:
        if not statement and (entity.symbol.shape or not entity.symbol.type or _has_range(ref)):
            return None
        if entity.kind == "dummy" and name in entity.scope.unit.arguments:
            return Callee(name, abstract=True)
        entity = None  # the declaration only gives a function's type
    known = intrinsics.knows(name) if entity is None else intrinsics.is_runtime(name) or _is_standard(entity)
    if statement and intrinsics.is_intrinsic(name) and not intrinsics.is_runtime(name):
        known = False  # no `call` is of a function, so a subroutine may have its name with no declaration
    if known and scope.program.doubts_unseen and may_be_hidden(name, scope):
        return Callee(name)
    if known and not (entity is None and intrinsics.may_be_replaced(name) and scope.external(name).specifics):
        return Callee(name, library=True)
    if entity is None and ((external := scope.external(name)).specifics or not scope.open or scope.find(name)):
        return choose(Callee(name, external.specifics), ref, scope)
    if not statement and _evidently_data(ref, scope):
        return None
    return Callee(name, maybe_data=not statement and _could_subscript(ref))


def may_be_hidden(intrinsic: str, scope: Scope) -> bool:
    """Whether an unseen module may have its own meaning for the name."""
    if scope.find(intrinsic) is not None or not unseen_owner(intrinsic, scope):
        return False
    declared = scope.declarations.symbols.get(intrinsic)
    return not (declared and "intrinsic" in declared.attributes)


def _is_standard(entity: object) -> bool:
    return isinstance(entity, Variable) and entity.has("parameter") and intrinsics.knows(entity.name)


def choose(callee: Callee, ref: Ref, scope: Scope) -> Callee:
    """Resolve a generic: keep the specifics that fit the arguments. Several remain if the types do not decide."""
    specifics = [each for each in callee.specifics if _accepts(callee, each, ref)]
    if len(callee.specifics) > 1 or (specifics and specifics[0].unit.name != callee.name):
        specifics = [each for each in specifics if _fits(callee, each, ref, scope, kinds=False)]
    if len(specifics) > 1:
        specifics = [each for each in specifics if _fits(callee, each, ref, scope, kinds=True)] or specifics
    return replace(callee, specifics=tuple(specifics))


def _bound(ref: Ref, scope: Scope, statement: bool) -> Callee | None:
    name = ref.parts[-1].name
    base = scope.variable(ref.name)
    if intrinsics.is_lfric_method(name) and (base is None or _may_be_lfric(base)):
        return Callee(name, library=True, bound=True)
    along = declarations_along(ref, base) if base else []
    if len(along) == len(ref.parts):
        return Callee(name, bound=True) if "external" in along[-1][0].attributes else None
    owner = type_of(Ref(ref.parts[:-1]), scope)
    if found := bound_callee(owner, name, ref, scope):
        return found
    if not statement and (_evidently_data(ref, scope) or not base or is_proxy(base)):
        return None
    return Callee(name, bound=True, maybe_data=not statement and _could_subscript(ref))


def _may_be_lfric(base: Variable) -> bool:
    spelt = base.symbol.kind
    return not base.symbol.type or bool(re.search(r"(field|operator|mesh|space|dofmap|map)\w*_type$", spelt))


def bound_callee(owner: Typed, name: str, ref: Ref, scope: Scope) -> Callee | None:
    """Resolve a type-bound call, or return None if the type has no such binding."""
    definitions = [definition(each) for each in lineage(owner.derived)]
    names = [specific for each in definitions for specific in each.generics.get(name, ())] or [name]
    bindings = [next((d.bindings[each] for d in definitions if each in d.bindings), None) for each in names]
    if not any(bindings):
        return None
    callees = [_through(binding, name, owner, ref, scope, len(names) > 1) for binding in bindings if binding]
    suitable = [each for each in callees if each.specifics]
    if not suitable or len({each.passed for each in suitable}) > 1:
        return Callee(name, bound=True)
    specifics = tuple(specific for each in suitable for specific in each.specifics)
    return replace(suitable[0], specifics=specifics, abstract=any(each.abstract for each in suitable))


def _through(binding: Binding, name: str, owner: Typed, ref: Ref, scope: Scope, generic: bool) -> Callee:
    procedure = binding.scope.find(binding.procedure)
    specifics = procedure.specifics if isinstance(procedure, Procedure) else ()
    callee = Callee(
        name, specifics, bound=True, abstract=owner.polymorphic and not binding.final, passed=binding.passed
    )
    fitting = (each for each in specifics if not generic or _fits(callee, each, ref, scope, kinds=False))
    return replace(callee, specifics=tuple(each for each in fitting if _accepts(callee, each, ref)))


def is_proxy(variable: Variable) -> bool:
    """Whether the variable is an LFRic field or operator proxy. By LFRic's rules, two never share their data."""
    return variable.symbol.type == "type" and bool(re.search(r"(field|operator)\w*_proxy_type", variable.symbol.kind))


def _has_range(ref: Ref) -> bool:
    return any(isinstance(arg, Range) for arg in ref.args)


def _could_subscript(ref: Ref) -> bool:
    odd = (isinstance(arg, Keyword) or (isinstance(arg, Literal) and arg.type != "integer") for arg in ref.args)
    return bool(ref.args) and not any(odd)


def _evidently_data(ref: Ref, scope: Scope) -> bool:
    """Whether the name must be data: it is assigned, sectioned or listed in a clause, or the site says so."""
    known = scope.routine.known
    if "data" not in known:
        names = known["data"] = set()
        for statement in walk(scope.unit.body):
            names.update(_path(each) for each in references(*expressions(statement)) if _has_range(each))
            if isinstance(statement, Assign):
                names.add(_path(statement.target))
            elif isinstance(statement, Construct):
                names.update(statement.directive.items("shared", "private", "firstprivate", "present", "copyin", "map"))
    stated = any(each.kind == "array" for each in scope.program.facts_in(scope, _path(ref)))
    return _has_range(ref) or _path(ref) in known["data"] or stated


def _path(ref: Ref) -> str:
    return "%".join(part.name for part in ref.parts)


def _accepts(callee: Callee, specific: Scope, ref: Ref) -> bool:
    dummies = specific.unit.arguments
    symbols = specific.declarations.symbols
    given = callee.actuals(specific, ref)
    required = (name for name in dummies if name not in symbols or "optional" not in symbols[name].attributes)
    count = len(ref.args) + (callee.passed is not None)
    return (len(given) == count or "*" in dummies) and count <= len(dummies) and all(name in given for name in required)


def _fits(callee: Callee, specific: Scope, ref: Ref, scope: Scope, kinds: bool) -> bool:
    """Whether the arguments whose type and rank are evident suit this member of a generic."""
    for name, actual in callee.actuals(specific, ref).items():
        dummy = specific.variable(name)
        found = type_of(actual, scope)
        if dummy is None or dummy.symbol.kind == "*" or not dummy.symbol.type:
            continue
        wanted = declared_type(dummy.symbol, specific, len(dummy.symbol.shape))
        any_rank = dummy.symbol.shape == ("..",) or "elemental" in specific.unit.prefix or found.rank is None
        by_sequence = found.rank == 0 and not kinds and dummy.symbol.shape and not dummy.symbol.shape[0].endswith(":")
        if (found.type and found.type != wanted.type) or not (any_rank or by_sequence or found.rank == wanted.rank):
            return False
        if found.derived and wanted.derived and wanted.derived not in lineage(found.derived):
            return False
        are_numbers = found.kind.isdigit() and wanted.kind.isdigit()
        if kinds and found.type in ("real", "integer") and are_numbers and found.kind != wanted.kind:
            return False
    return True


def described_routine(callee: Callee, scope: Scope) -> libraries.LibraryRoutine | None:
    """The table's entry for a call, unless the user's promise that it is pure takes its place."""
    routine = callee.described
    return None if routine and not routine.ordered and scope.program.is_promised_pure(callee.name) else routine


def is_variable(actual: Expr, scope: Scope) -> bool:
    """Whether an actual argument is evidently storage, as opposed to a value."""
    if not isinstance(actual, Ref) or callee_of(actual, scope):
        return False
    variable = scope.variable(actual.name)
    return variable is not None and variable.seen and not variable.has("parameter")


def is_declared_external(name: str, scope: Scope) -> bool:
    """Whether the routine or its host says that the name is a procedure, and gives it no interface."""
    home: Scope | None = scope
    while home and home.unit.is_routine:
        if symbol := home.declarations.symbols.get(name):
            is_plain = symbol.type != "procedure" and "pointer" not in symbol.attributes and not home.is_dummy(name)
            return is_plain and "external" in symbol.attributes
        if name in home.declarations.imports or name in home.unit.routines:
            break
        home = home.host
    return False


def called_names(routine: Scope) -> dict[str, bool]:
    """The names that a routine's statements call, each with whether it is a function."""
    if "called" not in routine.known:
        found = {}
        for x, scope in scoped(routine.unit.body, routine):
            if isinstance(x, Call) and len(x.callee.parts) == 1:
                found[x.callee.name] = False
            for ref in references(*expressions(x)):
                if len(ref.parts) == 1 and callee_of(ref, scope):
                    found.setdefault(ref.name, True)
        routine.known["called"] = found
    names: dict[str, bool] = routine.known["called"]
    return names
