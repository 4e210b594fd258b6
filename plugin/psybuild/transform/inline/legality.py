"""What a callee may say that its caller may not, so that the compiler would refuse the result."""

from collections.abc import Iterator, Mapping

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, references, value_of
from psybuild.program.dataflow.access import is_read_only
from psybuild.program.dataflow.accesses import calls_of
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along, exact_type, type_of
from psybuild.program.scopes.derived import definition, lineage
from psybuild.program.scopes.names import DerivedType, Scope, Variable, scoped
from psybuild.transform.inline.call_sites import CallSite, call_sites
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Source


def check_definitions(site: CallSite, callee: Scope, actuals: Mapping[str, Expr]) -> None:
    """Refuses to put a variable where the caller may not set it, or point at it."""
    defined = _defined_in(callee)
    name = callee.unit.name
    counters = {x.variable for x in site.around if isinstance(x, s.Do)}
    for dummy, actual in ((callee.variable(each), actual) for each, actual in actuals.items()):
        given = site.scope.variable(actual.name) if isinstance(actual, Ref) else None
        if not (dummy and given and isinstance(actual, Ref)) or dummy.has("value") or given.has("parameter"):
            continue
        is_value = given.associate is not None and not isinstance(given.associate, Ref)
        if dummy in defined and (is_read_only(given) or is_value or actual.name in counters or given.has("protected")):
            raise Refusal(f"'{name}' may set '{dummy.name}', but '{actual.name}' may not be set here")
        is_target = any(symbol.attributes & {"target", "pointer"} for symbol, _ in declarations_along(actual, given))
        if dummy.has("target") and not is_target:
            raise Refusal(f"'{dummy.name}' is a target in '{name}', and '{actual.name}' is not")
    for variable in defined:
        if variable.has("protected") and variable.scope.unit.top is not site.routine.unit.top:
            raise Refusal(f"'{name}' may set '{variable.name}', which is protected")
        if variable.scope is not callee and variable.name in counters and site.scope.lookup(variable.name) is variable:
            raise Refusal(f"'{name}' may set '{variable.name}', the variable of a loop here")


def _defined_in(callee: Scope) -> set[Variable]:
    """What it may write, or gives to a dummy whose intent says that it may be written."""
    found = {variable for variable, _ in effects_of(callee.unit.body, callee).writes}
    for x, scope in scoped(callee.unit.body, callee):
        for call in calls_of(x, scope):
            for specific in call.callee.specifics:
                for name, actual in call.callee.actuals(specific, call.ref).items():
                    dummy = specific.variable(name)
                    if dummy and dummy.has("intent(out)", "intent(inout)") and isinstance(actual, Ref):
                        found.update(filter(None, [scope.variable(actual.name)]))
    return found


def check_components(site: CallSite, callee: Scope) -> None:
    """Refuses a callee that uses the private parts of a type from outside the caller's module."""
    if callee.unit.top is site.routine.unit.top:
        return
    for x, scope in scoped(callee.unit.body, callee):
        is_transfer = isinstance(x, s.Action) and x.keyword in ("read", "write", "print")
        if is_transfer and any(type_of(each, scope).type == "type" for each in s.expressions(x)):
            raise Refusal(f"'{callee.unit.name}' reads or writes a whole structure")
        for ref in references(*s.expressions(x)):
            if part := next(_private_parts(ref, scope), ""):
                raise Refusal(f"'{callee.unit.name}' uses '{part}', which is private")


def _private_parts(ref: Ref, scope: Scope) -> Iterator[str]:
    constructed = scope.find(ref.name)
    for each in lineage(constructed if isinstance(constructed, DerivedType) else None):
        yield from sorted(definition(each).private)
    for count, part in enumerate(ref.parts[1:], 1):
        for each in lineage(type_of(Ref(ref.parts[:count]), scope).derived):
            defined = definition(each)
            is_bound = part.name in defined.bindings or part.name in defined.generics
            if part.name in defined.private or (is_bound and _hides_bindings(each, scope)):
                yield part.name


def _hides_bindings(derived: DerivedType, scope: Scope) -> bool:
    texts = [line.text for line in derived.scope.unit.types[derived.name]]
    return derived.scope.unit.top is scope.unit.top and "private" in "".join(texts[texts.index("contains") :])


def check_implicit_interfaces(site: CallSite, callee: Scope, source: Source, seen: dict[str, set[object]]) -> None:
    """Refuses to bring together calls that give one procedure different types, which gfortran takes for an error.

    `seen` has the argument types that the file's calls give to each procedure, and gains the callee's.
    """
    if callee.unit in source.program().own:
        return
    if not seen:
        for each in (each for routine in source.routines for each in call_sites(routine)):
            seen.setdefault(each.ref.name, set()).add(_argument_types(each.ref, each.scope))
    for x, scope in scoped(callee.unit.body, callee):
        for ref in references(*s.expressions(x)):
            called = callee_of(ref, scope, isinstance(x, s.Call) and ref == x.callee)
            if called and not called.library and not any(each.unit.host for each in called.specifics):
                types = _argument_types(ref, scope)
                if types not in seen.setdefault(ref.name, {types}):
                    raise Refusal(f"'{callee.unit.name}' gives '{ref.name}' other types than a call in this file does")


def _argument_types(call: Ref, scope: Scope) -> object:
    found = ((exact_type(arg, scope), type_of(arg, scope).rank) for arg in map(value_of, call.args))
    return tuple((each.type, "" if each.type == "character" else each.kind, bool(rank)) for each, rank in found)
