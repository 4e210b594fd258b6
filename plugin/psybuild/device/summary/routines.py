"""Summarises one routine: its nodes, and what its declarations say."""

from collections.abc import Iterable

from psybuild.device.arrays.association import has_explicit_shape
from psybuild.device.arrays.existence import can_test_contiguity
from psybuild.device.dialect import compilation_of
from psybuild.device.kernels.obstacles import has_device_directives
from psybuild.device.summary.jumps import jump_edges
from psybuild.device.summary.model import RoutineSummary
from psybuild.device.summary.nodes import NodeBuilder
from psybuild.program.arrays.data import Datum
from psybuild.program.linked.survey import words_in
from psybuild.program.scopes.names import Scope, Variable


def summarise_routine(builder: NodeBuilder) -> RoutineSummary:
    routine = builder.routine
    scope = routine.scope
    unit = routine.unit
    root = builder.root()
    declared = [each for each in map(scope.variable, scope.declarations.symbols) if each and each.scope is scope]
    dummies = list(filter(None, map(scope.variable, unit.arguments)))
    result = scope.variable(unit.result) if unit.result else None
    return RoutineSummary(
        scope.key,
        unit.name,
        root,
        is_main=unit.kind == "program",
        result=result.identity if result else "",
        returns_pointer=bool(result and result.has("pointer") and result.symbol.shape),
        is_external=unit.host is None and unit.kind != "program",
        is_public=_is_public(scope),
        has_own_directives=has_device_directives(routine) and not builder.is_generated,
        is_generated=builder.is_generated,
        named_by_directives=_named_by_directives(scope),
        dummies=_identities(dummies),
        explicit_dummies=_identities(filter(has_explicit_shape, dummies)),
        target_dummies=_identities(each for each in dummies if each.symbol.shape and each.has("target", "pointer")),
        saved=_identities(each for each in declared if each.static),
        initialised=_identities(filter(_starts_with_a_value, declared)),
        untestable=frozenset() if can_test_contiguity(scope) else frozenset(builder.collector.deferred),
        jumps=jump_edges(unit.body, builder.numbers),
    )


def _identities(variables: Iterable[Variable]) -> frozenset[str]:
    return frozenset(variable.identity for variable in variables)


def _named_by_directives(scope: Scope) -> frozenset[Datum]:
    words = words_in(" ".join(line.source.text for line in scope.unit.lines if line.directive))
    return frozenset(Datum(entity.identity) for entity in map(scope.find, words) if isinstance(entity, Variable))


def _starts_with_a_value(variable: Variable) -> bool:
    is_set_by_flag = compilation_of(variable.scope).initialises_locals
    return bool(variable.symbol.initial) or variable.symbol.type == "type" or is_set_by_flag


def _is_public(routine: Scope) -> bool:
    """Whether code outside the build could call the routine."""
    unit = routine.unit
    if unit.binding or unit.host is None:
        return True
    if unit.host.is_routine:
        return False
    generics = [generic for generic, specifics in unit.host.generics.items() if unit.name in specifics]
    access = routine.program.scope(unit.host).declarations.access
    return any(access.get(name, access.get("")) != "private" for name in (unit.name, *generics))
